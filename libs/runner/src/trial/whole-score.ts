import type { Score } from "@benchgate/registry";
import { infrastructureError, trialSchema } from "@benchgate/task";
import { z } from "zod";

const { tests, failedTests, warnings, details } = trialSchema.shape;
const scoreSchema = z
  .object({
    reward: z.number(),
    rewards: z.record(z.string(), z.number()).optional(),
    tests: tests.default(null),
    failedTests: failedTests.default([]),
    logTail: z.string().default(""),
    warnings: warnings.default([]),
    details: details.optional(),
  })
  .refine(({ reward, rewards }) => !rewards || Object.values(rewards).includes(reward), {
    error: "The reward must be one of rewards, which Harbor's files hold",
    path: ["reward"],
  });

/** What a verifier gave, with the defaults filled in. Anything else, such as a reward of NaN, is no score. */
export function wholeScore(given: unknown, verifier: string): Score {
  const { data, error } = scoreSchema.safeParse(given);
  if (data) return { ...data, rewards: data.rewards ?? { reward: data.reward } };
  const message = `The verifier "${verifier}" gave a malformed score. Mend the verifier.\n${z.prettifyError(error)}`;
  throw infrastructureError("plugin-failed", message);
}
