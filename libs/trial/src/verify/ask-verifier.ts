import type { Score, Verifier, VerifierContext } from "@benchgate/registry";
import { infrastructureError, trialSchema } from "@benchgate/task";
import { z } from "zod";
import { untilWoundDown, withDeadline } from "../calls/deadline.js";

/** A verifier holds the tests to their limit itself. It has this much more for its own work, such as transfers. */
const OWN_WORK_SEC = 900;

const { tests, failedTests, marks, warnings, details } = trialSchema.shape;
const scoreSchema = z
  .object({
    reward: z.number(),
    rewards: z.record(z.string(), z.number()).optional(),
    tests: tests.default(null),
    failedTests: failedTests.default([]),
    logTail: z.string().default(""),
    warnings: warnings.default([]),
    marks: marks.optional(),
    details: details.optional(),
  })
  .refine(({ reward, rewards }) => !rewards || Object.values(rewards).includes(reward), {
    error: "The reward must be one of rewards, which Harbor's files hold",
    path: ["reward"],
  });

/** The verifier's score. A mistake of the verifier's is our failure, and never a score. */
export async function askVerifier(
  name: string,
  verifier: Verifier,
  context: VerifierContext,
): Promise<Score> {
  const message = `The verifier "${name}" gave no score within ${OWN_WORK_SEC} s after the tests' time limit. Run again, or mend the verifier.`;
  const reason = infrastructureError("verifier-stuck", message);
  const limit = { seconds: context.timeoutSec + OWN_WORK_SEC, reason, signal: context.signal };
  const given = await withDeadline(limit, (signal) =>
    untilWoundDown(verifier.verify({ ...context, signal }), signal),
  );
  // The schema fills in the defaults. What it refuses, such as a reward of NaN, is no score.
  const { data, error } = scoreSchema.safeParse(given);
  if (data) return { ...data, rewards: data.rewards ?? { reward: data.reward } };
  const malformed = `The verifier "${name}" gave a malformed score. Mend the verifier.\n${z.prettifyError(error)}`;
  throw infrastructureError("plugin-failed", malformed);
}
