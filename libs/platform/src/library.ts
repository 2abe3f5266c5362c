// What `import … from "benchgate"` gives. Everything here is public, and has to keep working.
export { createBenchgate, type Benchgate, type BenchgateOptions } from "./benchgate.js";
export type { AuditOptions } from "./commands/audit.js";
export type { CallOptions } from "./container/call.js";
export type { CheckOptions } from "./commands/check.js";
export type { ConvertOptions } from "./commands/convert.js";
export type { DoctorOptions } from "./commands/doctor.js";
export type { GateOptions } from "./commands/gate.js";
export type { ParityOptions } from "./commands/parity.js";
export type { PruneOptions } from "./commands/prune.js";
export type { ResumeOptions } from "./commands/resume.js";
export type { RunOptions } from "./commands/run.js";
export type { ScoreOptions } from "./commands/score.js";
export type { TrustOptions, TrustOutput } from "./commands/trust.js";
export type { VariableOptions } from "@benchgate/runner";
export type { ViewOptions, ViewOutput } from "./commands/view.js";

export type { FleetOptions } from "@benchgate/fleet";
export type { SshOptions } from "@benchgate/remote";

export { gateToMarkdown, type MarkdownOptions } from "@benchgate/report";
export type {
  Audit,
  AuditOutput,
  AuditedTask,
  BenchgateEvent,
  CheckOutput,
  CheckedTask,
  Comparison,
  Configuration,
  ConvertOutput,
  DoctorOutput,
  Failure,
  Finding,
  GateOutput,
  GatedTask,
  Headline,
  Owner,
  ParityOutput,
  Phase,
  PluginsOutput,
  PruneOutput,
  RunOutput,
  Severity,
  StepResult,
  Summary,
  TestCounts,
  Trial,
  TrialIdentity,
  Usage,
  Waived,
} from "@benchgate/task";

export {
  BenchgateError,
  infrastructureError,
  isBenchgateError,
  taskError,
  usageError,
} from "@benchgate/task";

// Defining a plugin.
export {
  defineAdapter,
  defineAgent,
  defineCheck,
  definePlugin,
  defineSandbox,
  defineStage,
  defineVerifier,
  injected,
  PLUGIN_API_VERSION,
  pluginTokens as tokens,
} from "@benchgate/registry";
export type {
  Definition,
  Kind,
  Kinds,
  Lock,
  LockRequest,
  Locks,
  Plugin,
  PluginModule,
  PluginSource,
  Services,
} from "@benchgate/registry";

// What its parts implement, are given and give.
export type {
  Adapter,
  Benchmark,
  Evaluation,
  Submission,
  TaskFiles,
  Upstream,
  Agent,
  AgentContext,
  AgentOutcome,
  ModelAccess,
  ModelApi,
  ModelNeeds,
  Check,
  CheckContext,
  OtherTask,
  Problem,
  CopiedEntry,
  ExactCopy,
  DownloadRequest,
  DownloadResult,
  ExecRequest,
  ExecResult,
  GroupMember,
  GroupSpec,
  MemberSpec,
  ServiceSpec,
  SideService,
  Image,
  ImageRequest,
  ImageSource,
  Machine,
  Mount,
  NetworkGuard,
  Sandbox,
  SandboxCapabilities,
  SandboxGroup,
  SandboxProvider,
  SandboxSpec,
  Stored,
  Upload,
  RatedFindings,
  Stage,
  StageContext,
  StageResult,
  StageTask,
  TrialRequest,
  SandboxFactory,
  Score,
  Verifier,
  VerifierContext,
} from "@benchgate/registry";
export type {
  Artifact,
  BaseImage,
  BaseImages,
  CollectHook,
  ComposeFile,
  ComposeVariable,
  ContainerSettings,
  EnvironmentSettings,
  Healthcheck,
  Limits,
  McpServer,
  NetworkPolicy,
  Note,
  SeparateVerifier,
  ServiceHealthcheck,
  Step,
  Task,
  TaskReading,
  TrajectoryStep,
  Variables,
} from "@benchgate/task";

// Helpers for them.
export { builtIn } from "./built-in.js";
export { exitMarks, runScript, shellCommand, type ScriptRequest, type ScriptResult } from "@benchgate/kit";
export { sandboxPaths } from "@benchgate/registry";
export { listTaskFiles, readTaskFile } from "@benchgate/task";
