import type { Config } from "@benchgate/config";
import { readConfig } from "@benchgate/job-file";
import { usageError } from "@benchgate/task";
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

export function refusePlugins(names: readonly string[]): void {
  if (names.length === 0) return;
  throw usageError(
    "bad-argument",
    `${names.join(" and ")} cannot be used with --ssh, because plugins are not sent to the server. ` +
      "Commit it to the base branch and list it under plugins in benchgate.yaml, which the server then loads.",
  );
}

/** The configuration that came with a call. Its paths name folders of the server, so they have to be absolute. */
export async function sentConfigOf({ config }: SentCall<unknown>): Promise<Config | undefined> {
  return config && readConfig(Buffer.from(config.text), config.name, null);
}
