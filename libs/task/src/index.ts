export * from "./build/base-images.js";
export * from "./build/context.js";
export * from "./build/dockerfile.js";
export { expandWord } from "./build/expand.js";
export { excludeFilter } from "./build/gitignore.js";
export {
  instructionAssignments,
  instructionPaths,
  readInstructions,
  type Heredoc,
  type Instruction,
  type NameAndValue,
} from "./build/instructions.js";
export { agree, hasWildcard, sourceSegments, type SourceSegment } from "./build/wildcards.js";
export * from "./compose/index.js";
export * from "./errors.js";
export * from "./files/atomic.js";
export { digestFile, digestOf, gitBlobId, sha256 } from "./files/digest.js";
export * from "./files/disk-use.js";
export { existingPath, resolvePath } from "./files/given-paths.js";
export { MAX_LINKS, unlessRefused } from "./files/inside.js";
export * from "./files/quick.js";
export * from "./files/text.js";
export { FORMAT_RULES } from "./findings/rules.js";
export * from "./format/find.js";
export * from "./format/folder.js";
export { COMPOSE as COMPOSE_FILE } from "./format/read-compose.js";
export { uploadFilter } from "./format/upload-filter.js";
export * from "./model/steps.js";
export type * from "./model/task.js";
export * from "./model/variables.js";
export * from "./network/addresses.js";
export * from "./network/cannot-guard.js";
export { canonicalHost, isRange } from "./network/hosts.js";
export * from "./network/own-addresses.js";
export * from "./network/private-hosts.js";
export * from "./results/adapter-outputs.js";
export * from "./results/audit.js";
export type * from "./results/events.js";
export { exitCodeOf, exitCodeOfGate, exitCodes } from "./results/exit-codes.js";
export * from "./results/failure.js";
export * from "./results/finding.js";
export * from "./results/outputs.js";
export type * from "./results/stored.js";
export * from "./results/summary.js";
export type * from "./results/trajectory.js";
export * from "./results/trial.js";
export * from "./results/usage.js";
export * from "./secrets/index.js";
export * from "./suggest.js";
export { parseJson } from "./values/json.js";
export { isTable, quote, type KeyPath } from "./values/keys.js";
export * from "./values/load-yaml.js";
export { getOrAdd, groupBy } from "./collections/maps.js";
export * from "./values/respell.js";
export { readSize } from "./values/typed.js";
export * from "./values/yaml-fault.js";
export type { Yaml } from "./values/yaml.js";
export * from "./waiting.js";
