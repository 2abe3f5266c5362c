// What `import … from "benchgate/kit"` gives. Everything here is public, and has to keep working.

// Agents.
export { cliAgent } from "./cli-agent/agent.js";
export {
  CLI_ENFORCED_SETTINGS,
  CLI_HOME,
  CLI_REQUEST_TIMEOUT_MS,
  type AgentCli,
  type CliContext,
  type CliPackage,
  type CliPlatform,
  type CliStop,
} from "./cli-agent/cli.js";
export { TrajectoryWriter, type ModelReply } from "./cli-agent/trajectory.js";
export { parseModel } from "./models/names.js";
export { endingMark, type ModelEnding } from "@benchgate/registry";

// JSON of no certain shape.
export {
  asArray,
  asCount,
  asObject,
  asString,
  contentText,
  isObject,
  tryParseJson,
  type JsonObject,
} from "./json/values.js";

// Commands and files in a sandbox.
export { exitMarks } from "./sandboxes/exit-marks.js";
export { inLoginShell } from "./sandboxes/login-shell.js";
export { machineResources } from "./sandboxes/machine.js";
export { runScript, shellCommand, type ScriptRequest, type ScriptResult } from "./sandboxes/shell.js";
export { uploadToLogs } from "./sandboxes/upload-to-logs.js";
export { INTERCEPTION, verifierLogCaps } from "@benchgate/registry";

// Test reports.
export { parseCtrf } from "./reports/ctrf.js";
export { parseJunit, type TestCase } from "./reports/junit.js";
export { readTestReports, type TestReports } from "./reports/read-reports.js";
export { parseXml, type XmlElement } from "./reports/xml.js";

// Isolated suites.
export { runSuites, type SuitePlan, type SuiteResults, type SuiteRun } from "./suites/run-suites.js";
export { packSubmission } from "./suites/submission.js";
export {
  SuiteStepFailure,
  SuiteWorkspace,
  type SuiteStep,
  type SuiteStepRecord,
} from "./suites/workspace.js";

// Checked downloads.
export {
  archiveFormat,
  download,
  downloadsFolder,
  pinnedWheel,
  unpackArchive,
  type Download,
  type PinnedWheel,
} from "@benchgate/downloads";

// Errors, time, text and files on the host.
export {
  codeOf,
  decodeText,
  digestFile,
  digestOf,
  diskUse,
  exactText,
  gitBlobId,
  getOrAdd,
  ifExists,
  LONGEST_TIMER_MS,
  MAX_LINKS,
  messageOf,
  parseJson,
  parseYaml,
  quickFs,
  runBlocking,
  sha256,
  SMALL_FILE_BYTES,
  tailOf,
  tailOfFile,
  untilAborted,
  valueAt,
  writeJsonAtomic,
  YamlFault,
  type YamlLimits,
} from "@benchgate/task";

// Tasks.
export {
  BROKE_TESTS,
  environmentsOf,
  GRADER_CRASHED,
  KEY_SHAPES,
  maskSecrets,
  readCompose,
  readKeyLines,
  taskOfStep,
  stepTasks,
  unlessRefused,
  uploadFilter,
  withBuildOptions,
  type Compose,
  type ComposeReading,
  type ComposeScope,
  type KeyPath,
  type ComposeService,
  type ServiceCondition,
  type ServiceBuild,
  type ServiceImage,
  type ServiceMount,
} from "@benchgate/task";

// Dockerfiles and their contexts.
export {
  instructionAssignments,
  canonicalImageName,
  contextFilter,
  expandWord,
  findBaseImage,
  hasWildcard,
  instructionLine,
  mapInstructions,
  parseDockerfile,
  instructionPaths,
  readBuildContext,
  readInstructions,
  replaceParents,
  sourceSegments,
  unmatchedSources,
  type BuildContext,
  type ContextEntry,
  type DockerfileInfo,
  type DockerfileSource,
  type Heredoc,
  type Instruction,
  type PredictWord,
  type NameAndValue,
  type SourceSegment,
  type UnmatchedSource,
} from "@benchgate/task";

// The network guard, for sandbox providers.
export {
  addressesInRoutes,
  lookUpAddresses,
  addressRules,
  cannotGuard,
  forbiddenKind,
  HOST_NAMES,
  ownAddresses,
  resolvePrivateHosts,
  type AddressRule,
} from "@benchgate/task";
