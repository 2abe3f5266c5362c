import type { JsonObject } from "@benchgate/kit";
import type { Amount, Grant } from "@benchgate/registry";
import { getOrAdd, type BenchgateError, type Usage } from "@benchgate/task";
import { NO_TOKENS, type Call, type Reading, type Tokens } from "../apis/api.js";
import { requireOwnRoom, type Budgets } from "./budget.js";
import { InputEstimator } from "./estimate.js";
import { add, NOTHING } from "./ledger.js";
import { costOf, mostCostOf, tariffOf, type Tariff } from "./prices.js";

/** For a request that sets no limit: the most that the API's models write. */
const MAX_OUTPUT = { anthropic: 128_000, gemini: 65_536, openai: 128_000 };

/** Each reservation ends in one of these. */
export interface Bill {
  /** The provider did no work. */
  cancel(): void;
  /** `reading` is null if no reply came. `lost` says that the provider broke the reply off. */
  pay(reading: Reading | null, replyBytes: number, lost: boolean): void;
}

/** Turns one trial's requests into reservations, and their replies into usage and cost. */
export class TrialSpending {
  readonly usage: Usage = {
    requests: 0,
    inputTokens: 0,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    outputTokens: 0,
  };
  costUsd: number | null = 0;
  readonly #estimator = new InputEstimator();
  readonly #tariffs = new Map<string, Promise<Tariff | null>>();
  /** What the agent has got for its budget in this try of the trial. */
  #own: Amount;

  constructor(
    private readonly grant: Grant,
    private readonly budgets: Budgets,
    private readonly origin: string,
  ) {
    this.#own = grant.spentInEarlierSteps ?? NOTHING;
  }

  async reserve(
    { call, body, payload }: { call: Call; body: JsonObject; payload: Buffer },
    signal: AbortSignal,
    onWait: (why: BenchgateError) => void,
  ): Promise<Bill> {
    const tariff = await getOrAdd(this.#tariffs, call.model, () =>
      tariffOf(call.model, this.grant, this.origin),
    );
    const estimate = this.#estimator.estimate(call.model, body);
    const output = (call.maxOutput || MAX_OUTPUT[this.grant.needs.api]) * call.answers;
    const most = { ...NO_TOKENS, input: estimate.tokens, output };
    const mostUsd = tariff && mostCostOf(most, tariff, payload.includes('"ttl":"1h"'));
    const wanted = amountOf(most, mostUsd, tariff);
    const settle = await this.budgets.reserve(wanted, signal, onWait).catch((error: unknown) => {
      if (!signal.aborted) requireOwnRoom(this.grant, this.#own, wanted);
      throw error;
    });
    const charge = (tokens: Tokens, usd: number | null, lost: boolean): void => {
      const amount = amountOf(tokens, usd, tariff);
      this.usage.requests++;
      this.usage.inputTokens += tokens.input;
      this.usage.cacheReadTokens += tokens.cacheRead;
      this.usage.cacheWriteTokens += tokens.cacheWrite;
      this.usage.outputTokens += tokens.output;
      this.costUsd = usd === null || this.costUsd === null ? null : this.costUsd + usd;
      if (tariff?.estimated) this.usage.estimatedRequests = (this.usage.estimatedRequests ?? 0) + 1;
      if (!lost) this.#own = add(this.#own, amount);
      settle(amount);
    };
    return {
      cancel: () => settle(NOTHING),
      pay(reading, replyBytes, lost) {
        const tokens = { ...(reading?.tokens ?? NO_TOKENS) };
        if (tokens.input + tokens.output === 0) {
          charge(most, mostUsd, lost);
          return;
        }
        if (!reading?.counted) tokens.output = Math.min(output, tokens.output + replyBytes);
        else if (tokens.input > 0) estimate.learn(tokens.input);
        charge(tokens, tariff && costOf(tokens, tariff), lost);
      },
    };
  }
}

/** A model with no known price counts against the budgets of tokens, even if its dollars are estimated. */
function amountOf({ input, output }: Tokens, usd: number | null, tariff: Tariff | null): Amount {
  return { usd: usd ?? 0, tokens: tariff && !tariff.estimated ? 0 : input + output };
}
