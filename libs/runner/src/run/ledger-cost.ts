import type { Amount } from "@benchgate/registry";
import type { Trial, Usage } from "@benchgate/task";

const NO_USAGE: Usage = {
  requests: 0,
  inputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  outputTokens: 0,
};
/** Sums in another order differ by less. */
const ROUNDING_USD = 1e-9;

/**
 * A trial with the cost that the ledger has for it. A start that was killed stored no result, so only the ledger knows
 * what it spent. The ledger has no counts of tokens, so those stay the trial's own.
 */
export function withLedgerCost(trial: Trial, spent: Amount | undefined): Trial {
  if (!spent || spent.usd <= (trial.costUsd ?? 0) + ROUNDING_USD) return trial;
  const usage = trial.usage ?? NO_USAGE;
  // The ledger counts tokens only for a model whose price is estimated.
  const isEstimate = spent.tokens > 0 && !usage.estimatedRequests;
  return { ...trial, usage: isEstimate ? { ...usage, estimatedRequests: 1 } : usage, costUsd: spent.usd };
}
