import type { PluginSource } from "@benchgate/registry";
import type {
  AuditOutput,
  CheckOutput,
  ConvertOutput,
  DoctorOutput,
  GateOutput,
  ParityOutput,
  PluginsOutput,
  PruneOutput,
  RunOutput,
} from "@benchgate/task";
import type { AuditOptions } from "./commands/audit.js";
import type { CheckOptions } from "./commands/check.js";
import type { ConvertOptions } from "./commands/convert.js";
import type { DoctorOptions } from "./commands/doctor.js";
import type { GateOptions } from "./commands/gate.js";
import type { ParityOptions } from "./commands/parity.js";
import type { PruneOptions } from "./commands/prune.js";
import type { ResumeOptions } from "./commands/resume.js";
import type { RunOptions } from "./commands/run.js";
import type { ScoreOptions } from "./commands/score.js";
import type { TrustOptions, TrustOutput } from "./commands/trust.js";
import type { ViewOptions, ViewOutput } from "./commands/view.js";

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
