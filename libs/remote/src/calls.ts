import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Config } from "@benchgate/config";
import { configFromFile, readConfig } from "@benchgate/job-file";
import { decodeText, usageError } from "@benchgate/task";
import type { SshOptions } from "./ssh/login.js";

/** What this library reads of a call's options. The others travel to the server as they are. */
export interface RemoteCall {
  ssh?: SshOptions;
  /** The clone on the server. */
  repo?: string;
  config?: string;
}

export interface RemoteGateCall extends RemoteCall {
  pr?: number;
  sha?: string;
  head?: string;
  upstream?: { url: string };
  remote?: string;
  dryRun?: boolean;
  lockTimeoutSec?: number;
}

/** A call as it travels to the server. */
export interface SentCall<Options> {
  options: Omit<Options, "config" | "ssh">;
  config?: { name: string; text: string };
}

export async function toSentCall<Options extends RemoteCall>(
  all: Options,
  cwd: string,
): Promise<SentCall<Options>> {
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

export function refusePlugins(names: readonly string[]): void {
  if (names.length === 0) return;
  throw usageError(
    "bad-argument",
    `${names.join(" and ")} cannot be used with --ssh, because plugins are not sent to the server. ` +
      "Commit it to the base branch and list it under plugins in benchgate.yaml, which the server then loads.",
  );
}

export function noClone(problem: string): Error {
  return usageError(
    "bad-path",
    `The path of the clone on the server (--repo, DEPLOY_REPO_PATH) ${problem}. Is it a secret or a variable that is not set?`,
  );
}

/** The configuration that came with a call. Its paths name folders of the server, so they have to be absolute. */
export async function sentConfigOf({ config }: SentCall<unknown>): Promise<Config | undefined> {
  return config && readConfig(Buffer.from(config.text), config.name, null);
}
