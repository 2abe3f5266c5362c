import { dirname, resolve } from "node:path";
import { wholeNumber } from "@benchgate/config";
import {
  runGate,
  refuseCredentials,
  configOfBase,
  headConfigFindings,
  remarkOnDisk,
  addPlugins,
  BasePlugins,
  type PaidRequest,
  type NamedConfig,
} from "@benchgate/gate";
import { isUrl } from "@benchgate/git-runner";
import { configForPath, configFromFile, settle } from "@benchgate/job-file";
import { tokens, type Change, type ChangeRequest } from "@benchgate/registry";
import type { SshOptions } from "@benchgate/remote";
import type { RunContext } from "@benchgate/runner";
import { configurationOf, messageOf, usageError, resolvePath, type GateOutput } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import type { Container } from "inversify";
import { withCall, type CallOptions, type FleetCallOptions } from "../container/call.js";
import { withOwnRegistry } from "../container/compose.js";
import { contextOf } from "../container/context.js";
import { deployClientOf } from "../container/deploy-client.js";
import { writeGateReport } from "./view.js";

const LOCK_TIMEOUT_SEC = 600;

export type { SshOptions };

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
    options.onEvent?.({
      type: "notice",
      message: `The HTML report could not be written: ${messageOf(error)}`,
    });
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
  if (read)
    await instance
      .get(Trust)
      .requireConfig(
        { file, config: read.config, root: read.repositoryRoot, named: true, builds: false },
        options,
      );
}

/** `server` is set if this is a deploy server. It has what the client's `--config` held. */
export function gate(
  instance: Container,
  options: GateOptions,
  server?: { sent: NamedConfig | undefined },
): Promise<GateOutput> {
  const { ssh } = options;
  if (ssh) {
    return withCall(instance, options, async (call, control) =>
      (await deployClientOf(call)).gate(options, ssh, control),
    );
  }
  // The plugins of its configuration are this gate's alone.
  const own = withOwnRegistry(instance);
  const [cwd, registry, services] = [own.get(tokens.cwd), own.get(tokens.registry), own.get(tokens.services)];
  const changes = own.get(tokens.changeSource);
  const basePlugins = new BasePlugins({ registry, services });

  function open({ signal, onEvent }: RunContext): Promise<Change> {
    const { upstream, repo = upstream?.url ?? ".", base = null, remote = null } = options;
    return changes.open({
      repo: isUrl(repo) ? repo : resolvePath(cwd, repo, "--repo"),
      target: targetOf(options),
      upstream,
      base,
      remote,
      lockTimeoutSec: wholeNumber("The lock's time-out", options.lockTimeoutSec ?? LOCK_TIMEOUT_SEC, 0),
      signal,
      onNotice: (message) => onEvent({ type: "notice", message }),
    });
  }

  async function readConfig(change: Change, notice: (message: string) => void): Promise<NamedConfig> {
    if (server?.sent) return server.sent;
    if (options.config !== undefined) {
      const config = await configFromFile(options.config, cwd);
      const file = resolve(cwd, options.config);
      await addPlugins({ registry, services }, config.plugins, dirname(file));
      return { config, configuration: configurationOf(file) };
    }
    // What a server's clone has checked out is not the user's.
    const remark = server ? null : await remarkOnDisk(change);
    if (remark !== null) notice(remark);
    return configOfBase(change, { registry, plugins: basePlugins, notice });
  }

  return withCall(own, options, (call, control) =>
    runGate(
      {
        ...options,
        pr: options.pr !== undefined && Number.isSafeInteger(options.pr) ? options.pr : null,
        dryRun: options.dryRun ?? false,
        onServer: server !== undefined,
        open,
        async configure(change, { onEvent }) {
          const notice = (message: string): void => onEvent({ type: "notice", message });
          const named = await readConfig(change, notice);
          refuseCredentials(named.config);
          const config = settle(named.config, options, registry);
          const engineOnly = config.sandbox === "auto" && options.fallBackToLocal === false;
          return {
            config: engineOnly ? { ...config, sandbox: "docker" } : config,
            configuration: named.configuration,
            findings: await headConfigFindings(change, named, { registry, notice }),
            unpaid: named.mends === true,
          };
        },
      },
      contextOf(call, control),
    ),
  ).finally(() => basePlugins.remove().catch(() => undefined));
}

function targetOf({ pr, head, sha }: GateOptions): ChangeRequest["target"] {
  if (sha !== undefined && (pr === undefined || !/^[0-9a-f]{7,64}$/i.test(sha))) {
    throw usageError("bad-argument", "--sha takes at least 7 digits of a commit's SHA, and needs --pr.");
  }
  if (pr !== undefined && head === undefined)
    return { pr: wholeNumber("--pr", pr, 1), sha: sha?.toLowerCase() };
  if (head !== undefined && pr === undefined) return { head };
  throw usageError("bad-argument", "Say what to gate with either --pr N or --head REF.");
}
