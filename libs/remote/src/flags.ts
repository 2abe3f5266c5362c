import { readFile } from "node:fs/promises";
import type { Services } from "@benchgate/registry";
import { codeOf, decodeText, usageError } from "@benchgate/task";
import { refusePlugins } from "./calls.js";
import type { SshOptions } from "./ssh/login.js";

export interface SshFlags {
  /** `USER@HOST`, `HOST`, or true if both come from variables. */
  ssh?: string | true;
  sshPort?: number;
  sshKey?: string;
  knownHosts?: string;
  repo?: string;
  plugin?: string[];
}

/** The `ssh` and `repo` options that the flags mean, with the `DEPLOY_*` variables as defaults under `--ssh`. */
export async function sshFromFlags(
  { ssh, sshPort, sshKey, knownHosts, repo, plugin = [] }: SshFlags,
  env: Services["env"],
): Promise<{ ssh: SshOptions | undefined; repo: string | undefined }> {
  if (ssh === undefined) {
    if ((sshPort ?? sshKey ?? knownHosts) === undefined) return { ssh, repo };
    throw usageError("bad-argument", "--ssh-port, --ssh-key and --known-hosts need --ssh USER@HOST.");
  }
  refusePlugins(plugin.map((name) => `--plugin ${name}`));
  const address = ssh === true ? (env.DEPLOY_HOST ?? "") : ssh;
  const at = address.lastIndexOf("@");
  // These two are optional, and a secret that is not set arrives as an empty variable.
  const [port, pins] = [env.DEPLOY_PORT, env.DEPLOY_KNOWN_HOSTS].map((text) =>
    text?.trim() ? text : undefined,
  );
  return {
    repo: repo ?? env.DEPLOY_REPO_PATH,
    ssh: {
      host: address.slice(at + 1),
      user: at < 0 ? (env.DEPLOY_USER ?? "") : address.slice(0, at),
      port: sshPort ?? (port === undefined ? undefined : Number(port)),
      key: sshKey === undefined ? env.DEPLOY_SSH_KEY : await readText(sshKey, "--ssh-key"),
      knownHosts: knownHosts === undefined ? pins : await readText(knownHosts, "--known-hosts"),
    },
  };
}

async function readText(file: string, flag: string): Promise<string> {
  try {
    return decodeText(await readFile(file));
  } catch (error) {
    // Not shown, since it may be the key itself.
    throw usageError(
      "bad-path",
      `The file of ${flag} cannot be read (${codeOf(error) ?? "error"}). Give its path.`,
    );
  }
}
