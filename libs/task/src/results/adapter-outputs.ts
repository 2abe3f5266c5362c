import { z } from "zod";
import { failureSchema } from "./failure.js";
import { configurationSchema, SCHEMA_VERSION } from "./outputs.js";

const origin = { schemaVersion: z.literal(SCHEMA_VERSION), adapter: z.string(), version: z.string() };

export const convertOutputSchema = z.object({
  ...origin,
  tasks: z.array(
    z.object({
      instance: z.string().describe("Upstream's id"),
      name: z.string(),
      path: z.string().nullable().describe("Null when only listing"),
      status: z.enum(["written", "unchanged", "error", "listed"]),
      error: failureSchema.nullable(),
    }),
  ),
});
export type ConvertOutput = z.infer<typeof convertOutputSchema>;

const sideSchema = z.object({ reward: z.number(), passed: z.int(), total: z.int() }).nullable();
const statuses = z.array(z.string()).describe("One for each time that the name appears");

export const comparisonSchema = z.object({
  instance: z.string(),
  submission: z.string().nullable(),
  outcome: z.enum(["agree", "differ", "upstream-aborted", "error"]),
  ours: sideSchema,
  upstream: sideSchema,
  differences: z.array(z.object({ test: z.string(), ours: statuses, upstream: statuses })),
  upstreamAborted: z.string().nullable().describe("Why upstream gave no result"),
  error: failureSchema.nullable().describe("Why our side has no result, or the two cannot be compared"),
});
export type Comparison = z.infer<typeof comparisonSchema>;

export const parityOutputSchema = z.object({
  ...origin,
  record: z.string().describe("The file that holds this document"),
  configuration: configurationSchema.optional(),
  ok: z.boolean().describe("True if something was compared, all of it agrees, and nothing is left to do"),
  total: z.int().describe("The comparisons asked for. Fewer are listed after an interrupt"),
  comparisons: z.array(comparisonSchema),
});
export type ParityOutput = z.infer<typeof parityOutputSchema>;
