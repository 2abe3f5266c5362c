import { z } from "zod";
import { failureSchema } from "./failure.js";
import { usageSchema } from "./usage.js";

export const phaseSchema = z.enum(["build", "start", "setup", "agent", "collect", "verify"]);
export type Phase = z.infer<typeof phaseSchema>;

export const noteSchema = z.object({ kind: z.string(), message: z.string() });
/** Something worth knowing about a trial that does not change its status. */
export type Note = z.infer<typeof noteSchema>;

/** The kind of mark for work that kept the tests from running. */
export const BROKE_TESTS = "broke-tests";
/** The kind of mark for a grader that crashed. A control decides whether its score stands. */
export const GRADER_CRASHED = "grader-crashed";

export const testCountsSchema = z.object({ passed: z.int(), total: z.int() });
export type TestCounts = z.infer<typeof testCountsSchema>;

const span = { startedAt: z.iso.datetime(), finishedAt: z.iso.datetime() };

const trialFields = z.object({
  id: z.string(),
  name: z.string().describe("The trial's folder in the job folder"),
  task: z.string().describe("The name of the task's folder. Names can repeat, so taskPath is the key"),
  taskPath: z.string(),
  agent: z.string(),
  agentVersion: z.string().nullable(),
  model: z.string().nullable(),
  variant: z.string().optional().describe("Tells apart a job's entries of one agent and model"),
  dataset: z.string().optional().describe("The data set that the job took the task from"),
  attempt: z.int().positive(),
  sandbox: z.string(),
  status: z.enum(["scored", "error", "skipped"]),
  reward: z.number().nullable().describe("Null unless scored"),
  rewards: z.record(z.string(), z.number()).nullable(),
  tests: testCountsSchema.nullable(),
  details: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .describe("What else the verifier says that the score depends on"),
  failedTests: z.array(z.string()),
  error: failureSchema.nullable(),
  marks: z.array(noteSchema).describe("How the agent ended, if not well; or why the trial was skipped"),
  warnings: z.array(noteSchema).describe("What the harness could not do, such as enforce a limit"),
  logTail: z.string().nullable().describe("The end of the verifier's output, unless the reward is 1"),
  usage: usageSchema.nullable().describe("Null if no model was metered"),
  costUsd: z.number().nullable().describe("Null then too, and for a local model with no price"),
  waitedSec: z
    .number()
    .optional()
    .describe("How long the model's provider or the run's budget kept the agent waiting, off its clock"),
  cached: z.boolean(),
  ...span,
  phases: z.array(z.object({ phase: phaseSchema, ...span })),
});

export const stepResultSchema = trialFields
  .pick({
    reward: true,
    rewards: true,
    tests: true,
    error: true,
    marks: true,
    usage: true,
    costUsd: true,
    phases: true,
  })
  .extend({ name: z.string().describe("Its logs are under steps/NAME in the trial's folder") });
/** One step of a trial. It has either a reward or an error. */
export type StepResult = z.infer<typeof stepResultSchema>;

export const trialSchema = trialFields.extend({
  steps: z
    .array(stepResultSchema)
    .optional()
    .describe("Of a multi-step task: the steps that began, in order"),
});
export type Trial = z.infer<typeof trialSchema>;

/** What names a trial before it has a result. */
export type TrialIdentity = Pick<
  Trial,
  "id" | "name" | "task" | "taskPath" | "agent" | "model" | "variant" | "dataset" | "attempt" | "sandbox"
>;

/** Whether this is the oracle or nop, whose rewards judge the task and not an agent. */
export function isControl(agent: string): boolean {
  return agent === "oracle" || agent === "nop";
}
