import type { Amount, Shortfall } from "@benchgate/registry";
import type { Budget } from "@benchgate/task";

/** One try of a trial. Its figures are totals, so a message that arrives twice does no harm. */
interface TrySpending {
  trial: string;
  spent: Amount;
  /** The most that it may have spent by now. */
  ceiling: Amount;
  /** From then on it counts as killed, and its ceiling as spent. */
  expiresAt: number;
}

export interface Account {
  /** What the trials that have ended spent. */
  spent: Amount;
  holdings: Record<string, TrySpending>;
}

export interface Claim {
  holder: string;
  trial: string;
  spent: Amount;
  /** For its requests in flight. */
  reserved: Amount;
  /** Nothing, if it only reports. */
  wanted: Amount;
  /** What the trial spent that the account does not know of. */
  earlier: Amount;
  budgets: Record<Shortfall["scope"], Budget>;
  leaseMs: number;
}

/** `spare` means that twice the amount was granted, so that the holder need not ask for each request. */
export type Answer = { shortfall: Shortfall } | { shortfall: null; spare: boolean };

/** Spare room is granted only while it is this small a part of what is left of the run's budget. */
const SPARE_PART = 1 / 1000;

export const NOTHING: Amount = { usd: 0, tokens: 0 };

export function sum(...amounts: readonly Amount[]): Amount {
  return amounts.reduce((a, b) => ({ usd: a.usd + b.usd, tokens: a.tokens + b.tokens }), NOTHING);
}

export function claim(account: Account, request: Claim, now: number): Answer {
  const { holder, trial, spent, wanted, budgets } = request;
  const own = { trial, spent, ceiling: sum(spent, request.reserved), expiresAt: now + request.leaseMs };
  account.holdings[holder] = own;
  const all = Object.values(account.holdings);
  // A trial is tried again only once its earlier try is given up.
  const killed = (held: TrySpending): boolean =>
    held !== own && (held.trial === trial || held.expiresAt < now);

  let crowded: Shortfall | undefined;
  let spare = wanted.usd + wanted.tokens > 0;
  for (const scope of ["trial", "run"] as const) {
    const counted = scope === "run" ? all : all.filter((held) => held.trial === trial);
    for (const unit of ["usd", "tokens"] as const) {
      const limit = budgets[scope][unit];
      if (limit === null || wanted[unit] === 0) continue;
      const before = (scope === "run" ? account.spent : request.earlier)[unit];
      const gone = counted.reduce(
        (total, held) => total + (killed(held) ? held.ceiling : held.spent)[unit],
        before,
      );
      const free = counted.reduce((left, held) => left - held.ceiling[unit], limit - before);
      if (gone + wanted[unit] > limit) return { shortfall: { scope, unit, spent: gone, crowded: false } };
      if (wanted[unit] > free) crowded ??= { scope, unit, spent: gone, crowded: true };
      spare &&= wanted[unit] <= free * (scope === "run" ? SPARE_PART : 1 / 4);
    }
  }
  if (crowded) return { shortfall: crowded };
  own.ceiling = sum(own.ceiling, wanted, spare ? wanted : NOTHING);
  return { shortfall: null, spare };
}

/** Ends a trial, and says what all its tries spent. */
export function close(account: Account, trial: string): Amount {
  const entries = Object.entries(account.holdings);
  const spent = sum(...entries.flatMap(([, held]) => (held.trial === trial ? [held.ceiling] : [])));
  account.holdings = Object.fromEntries(entries.filter(([, held]) => held.trial !== trial));
  account.spent = sum(account.spent, spent);
  return spent;
}
