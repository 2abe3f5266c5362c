import { availableParallelism } from "node:os";
import { z } from "zod";
import { blobSettings } from "../benchmark/options.js";

export const scoringOptions = z.strictObject({
  ...blobSettings.shape,
  unlistedTests: z
    .enum(["count", "drop"])
    .default("count")
    .describe("Whether tests that tests.json does not list count, as in ProgramBench 1.2.5, or are dropped"),
  cpus: z.coerce
    .number()
    .int()
    .positive()
    .optional()
    .describe(
      "The CPU limit and xdist workers of each sandbox. Default: 10, or this machine's CPUs if fewer",
    ),
  branchWorkers: z.coerce
    .number()
    .int()
    .positive()
    .optional()
    .describe("Branches of one trial at a time. Default: as many as give each CPU two xdist workers"),
  maxSubmissionMb: z.coerce
    .number()
    .positive()
    .default(2048)
    .describe("The most that is taken from an agent"),
});
export type ScoringOptions = z.infer<typeof scoringOptions>;

/** More workers than this allows would make sound tests miss their time-outs. */
export function parallelism(
  options: Pick<ScoringOptions, "cpus" | "branchWorkers">,
  available = availableParallelism(),
): { cpus: number; branchWorkers: number } {
  const cpus = options.cpus ?? Math.min(10, available);
  const branchWorkers = options.branchWorkers ?? Math.min(available, Math.ceil((2 * available) / cpus));
  return { cpus, branchWorkers };
}
