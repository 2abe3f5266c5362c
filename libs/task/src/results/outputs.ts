import { z } from "zod";
import { auditSchema } from "./audit.js";
import { failureSchema } from "./failure.js";
import { findingSchema, waivedSchema } from "./finding.js";
import { summarySchema } from "./summary.js";
import { trialSchema } from "./trial.js";

/** The version of every JSON document that we print or store. Fields may be added without raising it. */
export const SCHEMA_VERSION = 1;
const schemaVersion = z.literal(SCHEMA_VERSION);

export const configurationSchema = z.object({
  source: z
    .enum(["file", "base", "head", "defaults"])
    .describe("A file on disk; the base branch's; the layout of a pull request that mends that one; or none"),
  file: z.string().nullable().describe("Its path on disk, or in the commit. Null for the defaults"),
  commit: z.string().nullable().describe("The commit in which a gate looked for it"),
});
/** The `benchgate.yaml` that a result was made with. Results of release 0.1.0 do not say. */
export type Configuration = z.infer<typeof configurationSchema>;
const configuration = configurationSchema.optional();

/** Names a file on disk, or the defaults where there is none. */
export function configurationOf(file: string | undefined): Configuration {
  return { source: file === undefined ? "defaults" : "file", file: file ?? null, commit: null };
}

const checkedTaskSchema = z.object({
  name: z.string(),
  path: z.string(),
  ok: z.boolean(),
  findings: z.array(findingSchema),
  waived: z.array(waivedSchema),
});
export type CheckedTask = z.infer<typeof checkedTaskSchema>;

export const checkOutputSchema = z.object({
  schemaVersion,
  configurations: z.array(configurationSchema).optional().describe("Those of the paths, each once"),
  tasks: z.array(checkedTaskSchema),
});
export type CheckOutput = z.infer<typeof checkOutputSchema>;

const auditedTaskSchema = checkedTaskSchema.extend({
  error: failureSchema.nullable().describe("Why the audit could not finish"),
  ...auditSchema.shape,
});
export type AuditedTask = z.infer<typeof auditedTaskSchema>;

export const auditOutputSchema = z.object({
  schemaVersion,
  runDir: z.string().describe("The folder that holds this result and the logs of the audit's trials"),
  configuration,
  findings: z.array(findingSchema).describe("What holds for the tasks together, and is said once"),
  tasks: z.array(auditedTaskSchema),
});
export type AuditOutput = z.infer<typeof auditOutputSchema>;

const headlineSchema = z.object({
  verifier: z.string(),
  agent: z.string(),
  model: z.string().nullable(),
  variant: z.string().optional(),
  figures: z.record(z.string(), z.number()),
});
export type Headline = z.infer<typeof headlineSchema>;

export const runOutputSchema = z.object({
  schemaVersion,
  jobDir: z.string(),
  configuration,
  trials: z.array(trialSchema),
  summaries: z.array(summarySchema),
  headlines: z.array(headlineSchema).describe("A benchmark's own figures, where its verifier has any"),
});
export type RunOutput = z.infer<typeof runOutputSchema>;

export const gatedTaskSchema = z.object({
  name: z.string(),
  path: z.string(),
  change: z.enum(["added", "modified", "removed"]),
  renamedFrom: z.string().nullable().describe("The task's path on the base branch, if it moved"),
  changedBaseImages: z.array(z.string()).describe("Base images of this task that the pull request changes"),
  verdict: z.enum(["pass", "fail", "error", "skipped"]),
  error: failureSchema.nullable().describe("Why the verdict is error, if it is"),
  findings: z.array(findingSchema).describe("From lint, and from the gate's rules on the trials"),
  waived: z.array(waivedSchema),
  audit: auditSchema.nullable().describe("Null if the task did not reach that stage"),
  trials: z.array(trialSchema),
});
export type GatedTask = z.infer<typeof gatedTaskSchema>;

export const gateOutputSchema = z.object({
  schemaVersion,
  runId: z.string(),
  runDir: z.string().nullable().describe("The folder that holds this result and the trials' logs"),
  pr: z.int().nullable(),
  headSha: z.string().nullable(),
  baseSha: z.string().nullable(),
  configuration: configuration.describe("Absent if the gate ended before it had one"),
  dryRun: z.boolean(),
  verdict: z.enum(["pass", "fail", "error"]),
  error: failureSchema.nullable(),
  notices: z.array(z.string()).describe("Remarks on the run as a whole"),
  findings: z
    .array(findingSchema)
    .describe("What is no one task's. An error fails the gate, and a file is relative to the repository"),
  tasks: z.array(gatedTaskSchema),
  difficultyMeasured: z
    .boolean()
    .describe(
      "Whether, on every task that reached them, every paid agent was scored and the baseline answered",
    ),
  summaries: z.array(summarySchema),
  costUsd: z.number().nullable().describe("Null if a model's price is unknown"),
  startedAt: z.iso.datetime(),
  finishedAt: z.iso.datetime().nullable().describe("Null while the gate runs, and if it was killed"),
});
export type GateOutput = z.infer<typeof gateOutputSchema>;

export const pruneOutputSchema = z.object({
  schemaVersion,
  dryRun: z.boolean(),
  removed: z.array(
    z.object({ kind: z.string(), name: z.string(), bytes: z.number(), usedAt: z.iso.datetime() }),
  ),
  freedBytes: z.number(),
  keptBytes: z.number(),
  notices: z.array(z.string()).describe("What was left alone, and why"),
});
export type PruneOutput = z.infer<typeof pruneOutputSchema>;

export const pluginsOutputSchema = z.object({
  schemaVersion,
  entries: z.array(
    z.object({
      kind: z.string(),
      name: z.string(),
      aliases: z.array(z.string()).readonly(),
      description: z.string(),
      plugin: z.string(),
    }),
  ),
});
export type PluginsOutput = z.infer<typeof pluginsOutputSchema>;

export const doctorOutputSchema = z.object({
  schemaVersion,
  ok: z.boolean().describe("False if any diagnosis is an error"),
  diagnoses: z.array(
    z.object({ subject: z.string(), status: z.enum(["ok", "warning", "error"]), message: z.string() }),
  ),
});
export type DoctorOutput = z.infer<typeof doctorOutputSchema>;
export type Diagnosis = DoctorOutput["diagnoses"][number];

/** What `--json` prints when a command other than `gate` cannot do its work. */
export const errorOutputSchema = z.object({ schemaVersion, error: failureSchema });
