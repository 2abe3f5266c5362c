import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Config } from "@benchgate/config";
import { configFromFile } from "@benchgate/job-file";
import { builtInRegistry, type CallOptions, type Platform } from "@benchgate/platform";
import { decodeText, usageError } from "@benchgate/task";
import { refusePlugins } from "./flags.js";
import type { SshOptions } from "./ssh/login.js";

type Remote = CallOptions & { ssh?: SshOptions; repo?: string };

/** A call as it travels to the server. */
export interface Sent<Options> {
  options: Omit<Options, keyof CallOptions | "ssh">;
  config?: { name: string; text: string };
}

export async function toSent<Options extends Remote>(
  platform: Platform,
  all: Options,
): Promise<Sent<Options>> {
  const { cwd, services, registry } = platform;
  const builtIn = new Set(
    builtInRegistry(services)
      .list()
      .map(({ plugin }) => plugin),
  );
  const added = new Set(registry.list().flatMap(({ plugin }) => (builtIn.has(plugin) ? [] : [plugin])));
  refusePlugins([...added].map((name) => `The plugin ${name}`));
  if (all.repo?.trim() === "") throw noClone("is empty");

  const options = { ...all, ssh: undefined, config: undefined, signal: undefined, onEvent: undefined };
  if (all.config === undefined) return { options };
  const { plugins } = await configFromFile(all.config, cwd);
  refusePlugins(plugins.map((source) => `The plugin ${source} of --config`));
  return {
    options,
    config: { name: all.config, text: decodeText(await readFile(resolve(cwd, all.config))) },
  };
}

export function noClone(problem: string): Error {
  return usageError(
    "bad-path",
    `The path of the clone on the server (--repo, DEPLOY_REPO_PATH) ${problem}. Is it a secret or a variable that is not set?`,
  );
}

/** The configuration that came with a call. Its paths name folders of the server, so they have to be absolute. */
export async function configOf({ config }: Sent<unknown>): Promise<Config | undefined> {
  return (
    config && (await import("@benchgate/job-file")).parseConfig(Buffer.from(config.text), config.name, null)
  );
}
