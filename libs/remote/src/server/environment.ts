import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Services } from "@benchgate/registry";

export const ENVIRONMENT_FILE = "/etc/environment";

const USUAL_IN_HOME = [".local/bin", "bin", ".nix-profile/bin"];
const USUAL_PLACES = [
  ...["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"],
  ...["/snap/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin"],
];

export type Variables = Partial<Record<string, string>>;

/** A file that we may not read gives nothing, as it would to the login. */
export async function readEnvironmentFile(): Promise<Variables> {
  return parseEnvironment(await readFile(ENVIRONMENT_FILE, "utf8").catch(() => ""));
}

/** `NAME=value` lines, as PAM reads them. Nothing is expanded or run. */
export function parseEnvironment(text: string): Variables {
  const lines = text.matchAll(/^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)=(.*)$/gm);
  return Object.fromEntries(
    Array.from(lines, ([, name = "", value = ""]) => [
      name,
      /^(["'])(.*?)\1\s*(#.*)?$/.exec(value.trim())?.[2] ?? value.replace(/\s#.*/, "").trim(),
    ]),
  );
}

/** The login's variables over the file's, with the usual install places at the end of the PATH. */
export function completeEnvironment(login: Services["env"], file: Variables): Services["env"] {
  const set = Object.entries(login).filter(([, value]) => value !== "");
  const places = [
    ...[login.PATH, file.PATH].flatMap((path) => path?.split(":") ?? []),
    ...USUAL_IN_HOME.map((folder) => join(login.HOME ?? homedir(), folder)),
    ...USUAL_PLACES,
  ];
  const PATH = [...new Set(places.filter((place) => place.startsWith("/")))].join(":");
  return { ...file, ...Object.fromEntries(set), PATH };
}
