import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Services } from "@benchgate/registry";
import { isSecret, usageError } from "@benchgate/task";
import { repairKey, withLineBreaks } from "./key.js";

export interface SshOptions {
  host: string;
  user: string;
  port?: number;
  /** The private key's text. Without it, ssh uses the user's own keys and agent. */
  key?: string;
  /** Lines of a `known_hosts` file. Without them, a new host's key is accepted and a changed one refused. */
  knownHosts?: string;
  /** How long the server may be silent. The default is 30. A lost connection is tried for ten times as long. */
  timeoutSec?: number;
}

/** How to reach a server. */
export interface Login {
  /** `user@host`, for messages. */
  label: string;
  /** For ssh, up to the command. */
  args: string[];
  env: Services["env"];
  timeoutSec: number;
  pinned: boolean;
}

const TIMEOUT_SEC = 30;

const FIXED_SETTINGS = [
  "BatchMode=yes",
  "LogLevel=ERROR",
  "Compression=yes",
  "ControlPath=none",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
  "UpdateHostKeys=no",
];

/** Checks the options, and writes what ssh wants as files to `privateDir`. */
export async function prepareLogin(
  options: SshOptions,
  { home, env }: Services,
  privateDir: string,
): Promise<Login> {
  const host = checkName(options.host, "host (DEPLOY_HOST)", /^[\w:][\w.:%-]*$/);
  const user = checkName(options.user, "user (DEPLOY_USER)", /^\w[\w.@\\-]*$/);
  const { port, key, knownHosts, timeoutSec = TIMEOUT_SEC } = options;
  if (port !== undefined && !(Number.isInteger(port) && port >= 1 && port <= 65535))
    throw usageError("bad-argument", `The SSH port must be from 1 to 65535, and is ${port}.`);
  if (!(timeoutSec > 0 && timeoutSec <= 86_400))
    throw usageError(
      "bad-argument",
      `The SSH time-out must be from 1 to 86400 seconds, and is ${timeoutSec}.`,
    );

  const write = async (name: string, text: string): Promise<string> => {
    await writeFile(join(privateDir, name), text, { mode: 0o600 });
    return quotePath(join(privateDir, name));
  };
  const settings = [...FIXED_SETTINGS];
  if (key !== undefined) {
    const file = await write("key", repairKey(filled(key, "key (DEPLOY_SSH_KEY)")));
    settings.push(`IdentityFile=${file}`, "IdentitiesOnly=yes");
  }
  if (knownHosts === undefined) {
    await mkdir(join(home, "ssh"), { recursive: true });
    // ssh reads both, and adds a new host to the first.
    const files = [join(home, "ssh/known_hosts"), join(env.HOME ?? homedir(), ".ssh/known_hosts")];
    settings.push("StrictHostKeyChecking=accept-new", `UserKnownHostsFile=${files.map(quotePath).join(" ")}`);
  } else {
    const file = await write("known_hosts", pinsOf(filled(knownHosts, "list of known hosts")));
    settings.push(
      "StrictHostKeyChecking=yes",
      `UserKnownHostsFile=${file}`,
      "GlobalKnownHostsFile=/dev/null",
    );
  }
  return {
    label: `${user}@${host}`,
    args: [
      ...settings.flatMap((setting) => ["-o", setting]),
      ...(port === undefined ? [] : ["-p", String(port)]),
      ...["-T", "-l", user, "--", host],
    ],
    // So that no `SendEnv` of the user's can pass a secret on.
    env: Object.fromEntries(Object.entries(env).filter(([name, value]) => !isSecret(name, value))),
    timeoutSec,
    pinned: knownHosts !== undefined,
  };
}

function filled(value: string, name: string): string {
  if (value.trim() !== "") return value.trim();
  throw usageError("bad-argument", `The SSH ${name} is empty. Is it a secret or a variable that is not set?`);
}

function checkName(value: string, name: string, pattern: RegExp): string {
  const text = filled(value, name).replace(/^\[(.*)\]$/, "$1");
  if (pattern.test(text) && !/^[^:]*:[^:]*$/.test(text)) return text;
  // Not shown, since it may be another secret in the wrong place.
  throw usageError(
    "bad-argument",
    `The SSH ${name} is not a plain name. Give the user, host and port apart.`,
  );
}

/** A line that is only a key, as in the server's own .pub file, pins it for whichever host is named. */
function pinsOf(text: string): string {
  return `${withLineBreaks(text).replace(/^[ \t]*(?=(ssh|ecdsa)-\S+ AAAA)/gm, "* ")}\n`;
}

/** ssh splits a setting at spaces, and expands `%` in it. */
function quotePath(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
}
