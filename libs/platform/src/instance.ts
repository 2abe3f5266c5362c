import { tokens, type PluginSource, type Registry } from "@benchgate/registry";
import {
  SCHEMA_VERSION,
  type AuditOutput,
  type CheckOutput,
  type ConvertOutput,
  type DoctorOutput,
  type GateOutput,
  type ParityOutput,
  type PluginsOutput,
  type PruneOutput,
  type RunOutput,
} from "@benchgate/task";
import type { Container, ContainerModule } from "inversify";
import { audit, type AuditOptions } from "./commands/audit.js";
import { check, type CheckOptions } from "./commands/check.js";
import { convert, type ConvertOptions } from "./commands/convert.js";
import { doctor, type DoctorOptions } from "./commands/doctor.js";
import { gateWithReport, type GateOptions } from "./commands/gate.js";
import { parity, type ParityOptions } from "./commands/parity.js";
import { prune, type PruneOptions } from "./commands/prune.js";
import { resume, type ResumeOptions } from "./commands/resume.js";
import { run, type RunOptions } from "./commands/run.js";
import { score, type ScoreOptions } from "./commands/score.js";
import { trust, type TrustOptions, type TrustOutput } from "./commands/trust.js";
import { view, type ViewOptions, type ViewOutput } from "./commands/view.js";
import type { CallOptions } from "./container/call.js";
import { createContainer } from "./container/compose.js";
import { withPluginsOfPaths } from "./container/configured.js";
import { hostOf } from "./container/host.js";

export { builtInRegistry } from "./container/compose.js";

export interface BenchgateOptions {
  /** Where mirrors, locks, caches and gate runs go. The default is `BENCHGATE_HOME`, else the user's cache folder. */
  home?: string;
  /** What relative paths start from. */
  cwd?: string;
  /** The default is this process's environment. */
  env?: Readonly<Record<string, string | undefined>>;
  /** For every call, beside those that its `benchgate.yaml` lists. */
  plugins?: readonly PluginSource[];
}

/** Each method gives what the command of its name prints with `--json`. */
export interface Benchgate {
  check(options: CheckOptions): Promise<CheckOutput>;
  /** Rejects only if the job cannot start. A trial's failure is in its result. */
  run(options: RunOptions): Promise<RunOutput>;
  /** Runs the trials of a job that have no result, or that failed on our side. */
  resume(options: ResumeOptions): Promise<RunOutput>;
  /** Rejects only for bad options, a `config` that is not trusted, or a broken plugin of the instance. Every other ending is a result with a verdict. */
  gate(options: GateOptions): Promise<GateOutput>;
  audit(options: AuditOptions): Promise<AuditOutput>;
  convert(options: ConvertOptions): Promise<ConvertOutput>;
  score(options: ScoreOptions): Promise<RunOutput>;
  parity(options: ParityOptions): Promise<ParityOutput>;
  view(options: ViewOptions): Promise<ViewOutput>;
  doctor(options?: DoctorOptions): Promise<DoctorOutput>;
  prune(options?: PruneOptions): Promise<PruneOutput>;
  plugins(options?: { config?: string; trust?: boolean }): Promise<PluginsOutput>;
  /** Accepts a configuration's plugins and risky settings, or a job file, as they now are. */
  trust(options?: TrustOptions): Promise<TrustOutput>;
}

/**
 * `createBenchgate` without its check of options, for the apps, which pass their flags along with them. Tests give
 * `overrides` to rebind services.
 */
export function createInstance(
  options: BenchgateOptions = {},
  overrides: readonly ContainerModule[] = [],
): Benchgate {
  let instance: Promise<Container> | undefined;
  const method =
    <Options, Output>(command: (instance: Container, options: Options) => Promise<Output>) =>
    async (request = {} as Options): Promise<Output> =>
      command(await (instance ??= createContainer(hostOf(options), options.plugins, overrides)), request);

  return {
    check: method(check),
    run: method(run),
    resume: method(resume),
    gate: method(gateWithReport),
    audit: method(audit),
    convert: method(convert),
    score: method(score),
    parity: method(parity),
    view: method(view),
    doctor: method(doctor),
    prune: method(prune),
    trust: method(trust),
    plugins: method(async (container, request: CallOptions) => ({
      schemaVersion: SCHEMA_VERSION,
      entries: (await withPluginsOfPaths(container, request)).get(tokens.registry).list(),
    })),
  };
}

/** What the built-in plugins and an instance's own add. */
export async function loadRegistry(options: BenchgateOptions): Promise<Registry> {
  return (await createContainer(hostOf(options), options.plugins)).get(tokens.registry);
}
