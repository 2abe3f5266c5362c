import { dirname, resolve } from "node:path";
import { Gate, type OnServer, type PaidRequest } from "@benchgate/gate";
import { configForPath } from "@benchgate/job-file";
import { tokens } from "@benchgate/registry";
import type { SshOptions } from "@benchgate/remote";
import { messageOf, type GateOutput } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import { deployClientOf, withCall, type CallOptions, type FleetCallOptions } from "../container/call.js";
import { withOwnRegistry } from "../container/compose.js";
import { writeGateReport } from "./view.js";

export interface GateOptions extends CallOptions, FleetCallOptions, PaidRequest {
  /** A path or a URL. The default is the current folder. */
  repo?: string;
  /** Give this or `head`. */
  pr?: number;
  head?: string;
  /** With `pr`: gates this commit of the pull request, whatever its head is by now. */
  sha?: string;
  /**
   * The repository that the pull request targets, in place of any remote of `repo`, which may then be left out.
   * The token reads a private one.
   */
  upstream?: { url: string; token?: string };
  /** Runs the gate on a server. `repo` is then the clone there. A newer gate ends it with the error `replaced`. */
  ssh?: SshOptions;
  base?: string;
  remote?: string;
  sandbox?: string;
  /**
   * Whether `auto` may choose `local` for your own commits when no engine answers. The default is true.
   * For other people's commits it never does.
   */
  fallBackToLocal?: boolean;
  concurrency?: number;
  /** Only lists the changed tasks. */
  dryRun?: boolean;
  /** Runs every trial, even if an earlier gate has its result. */
  fresh?: boolean;
  /** How long to wait for another gate's fetch from the same repository, or in a server's queue. */
  lockTimeoutSec?: number;
}

/** Gates, and writes the HTML report beside the result. The verdict stands without it. */
export async function gateWithReport(instance: Container, options: GateOptions): Promise<GateOutput> {
  await requireTrustedConfig(instance, options);
  const output = await gate(instance, options);
  if (output.runDir === null) return output;
  await writeGateReport(output).catch((error: unknown) => {
    const message = `The HTML report could not be written: ${messageOf(error)}`;
    options.onEvent?.({ type: "notice", message });
  });
  return output;
}

/** A gate loads its own plugins: from the base commit, or from the file of `config`, which is checked here. */
async function requireTrustedConfig(instance: Container, options: GateOptions): Promise<void> {
  if (options.config === undefined) return;
  const cwd = instance.get(tokens.cwd);
  const file = resolve(cwd, options.config);
  // The gate makes a result of a file that does not load.
  const read = await configForPath(dirname(file), file, cwd).catch(() => null);
  if (!read) return;
  const subject = { file, config: read.config, root: read.repositoryRoot, named: true, builds: false };
  await instance.get(Trust).requireConfig(subject, options);
}

export function gate(instance: Container, options: GateOptions, server?: OnServer): Promise<GateOutput> {
  const { ssh } = options;
  if (ssh) {
    return withCall(instance, options, async (call, control) =>
      (await deployClientOf(call)).gate(options, ssh, control),
    );
  }
  // The plugins of its configuration are this gate's alone.
  return withCall(withOwnRegistry(instance), options, (call, control) =>
    call.get(Gate).run(options, control, server),
  );
}
