import { z } from "zod";

export const usageSchema = z.object({
  requests: z.int(),
  inputTokens: z.int().describe("All of the input, cache reads and writes included"),
  cacheReadTokens: z.int(),
  cacheWriteTokens: z.int(),
  outputTokens: z.int().describe("Thinking included"),
  estimatedRequests: z
    .int()
    .optional()
    .describe(
      "Requests to a hosted model with no known price. The cost has them at its provider's flagship rate",
    ),
});
export type Usage = z.infer<typeof usageSchema>;

export function addUsage(a: Usage, b: Usage): Usage {
  const estimatedRequests = (a.estimatedRequests ?? 0) + (b.estimatedRequests ?? 0);
  return {
    requests: a.requests + b.requests,
    inputTokens: a.inputTokens + b.inputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...(estimatedRequests > 0 && { estimatedRequests }),
  };
}

const rate = z.number().min(0);

export const priceSchema = z
  .strictObject({
    input: rate,
    output: rate,
    cacheRead: rate.optional().describe("The default is the price of input"),
    cacheWrite: rate.optional().describe("The default is the price of input"),
  })
  .describe("US dollars for a million tokens");
export type Price = z.infer<typeof priceSchema>;

/** Null means no limit. Dollars limit hosted models, and tokens the models that have no known price. */
export interface Budget {
  usd: number | null;
  tokens: number | null;
}
