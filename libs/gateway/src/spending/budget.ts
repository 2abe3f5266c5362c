import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Amount, Grant, Lock, Locks, SharedLedger, Shortfall } from "@benchgate/registry";
import { BenchgateError, infrastructureError } from "@benchgate/task";
import { add, Ledger, NOTHING, type Reservation } from "./ledger.js";

const POLL_MS = 25;
const POLLS_PER_PROBE = 80;
const LONGEST_SHARED_POLL_MS = 10_000;

const LIMITS = [
  { scope: "trial", unit: "usd" },
  { scope: "trial", unit: "tokens" },
  { scope: "run", unit: "usd" },
  { scope: "run", unit: "tokens" },
] as const;
type Limit = Pick<Shortfall, "scope" | "unit">;

export type Settle = (spent: Amount) => void;

function show(value: number, unit: Limit["unit"]): string {
  return unit === "usd" ? `$${Number(value.toPrecision(4))}` : `${value.toLocaleString("en-US")} tokens`;
}

function randomId(): string {
  return randomBytes(8).toString("hex");
}

/** The agent's own requests have used up the trial's budget. That is its result, unlike any other lack of budget. */
export class OwnBudgetSpent extends BenchgateError {}

/** `own` leaves out what was lost to earlier tries of the trial, and to replies that the provider broke off. */
export function requireOwnRoom(grant: Grant, own: Amount, amount: Amount): void {
  for (const unit of ["usd", "tokens"] as const) {
    const fits = own[unit] + amount[unit] <= (grant.budgets.trial[unit] ?? Infinity);
    if (fits || own[unit] === 0 || amount[unit] === 0) continue;
    const { owner, kind, message } = spentError(grant, { scope: "trial", unit }, own[unit], amount);
    throw new OwnBudgetSpent(owner, kind, message);
  }
}

/** Admits one trial's requests. */
export interface Budgets {
  /**
   * Rejects with `budget-spent`. While only reservations in flight are in the way it waits, and says why, unless
   * they are the trial's own.
   */
  reserve(amount: Amount, signal: AbortSignal, onWait: (why: BenchgateError) => void): Promise<Settle>;
  close(): Promise<void>;
}

export function sharedBudgets(grant: Grant, ledger: SharedLedger): Budgets {
  return {
    async reserve(amount, signal, onWait) {
      for (let pauseMs = 4 * POLL_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_SHARED_POLL_MS)) {
        const short = await ledger.reserve(amount, signal);
        if (!short) return (spent) => ledger.settle(amount, spent);
        if (!short.crowded) throw spentError(grant, short, short.spent, amount);
        if (short.scope === "run") onWait(crowdedError(short));
        await sleep(pauseMs, undefined, { signal });
      }
    },
    close: () => Promise.resolve(),
  };
}

/**
 * Budgets in a file of this machine. It holds a lock while it lives, which is how others tell a reservation in
 * flight from one that a killed process left.
 */
export class FileBudgets implements Budgets {
  private constructor(
    private readonly grant: Grant,
    private readonly locks: Locks,
    private readonly holder: string,
    private readonly lock: Lock,
    private readonly ledger: Ledger,
  ) {}

  static async open(grant: Grant, locks: Locks): Promise<FileBudgets> {
    const holder = randomId();
    const ledger = new Ledger(grant.ledger, grant.trialId);
    try {
      const purpose = `spending of trial ${grant.trialId}`;
      const lock = await locks.acquire({ path: lockOf(grant, holder), purpose, timeoutSec: 60 });
      return new FileBudgets(grant, locks, holder, lock, ledger);
    } catch (error) {
      ledger.close();
      throw error;
    }
  }

  async reserve(amount: Amount, signal: AbortSignal, onWait: (why: BenchgateError) => void): Promise<Settle> {
    for (let polls = 0; ; polls++) {
      signal.throwIfAborted();
      this.ledger.refresh();
      const spent = this.#exceeded(amount, []);
      if (spent) throw spentError(this.grant, spent, this.ledger.spent[spent.scope][spent.unit], amount);

      const crowded = this.#exceeded(amount, [...this.ledger.open.values()]);
      const settle = crowded ? null : this.#claim(amount);
      if (settle) return settle;
      if (crowded?.scope === "run") onWait(crowdedError(crowded));
      if (polls % POLLS_PER_PROBE === 0) await this.#settleForKilledTrials();
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  async close(): Promise<void> {
    this.ledger.close();
    await discard(lockOf(this.grant, this.holder), this.lock);
  }

  /** Of two processes that claim the same room, the one whose line comes first has it. */
  #claim(amount: Amount): Settle | null {
    const id = randomId();
    this.ledger.append({ reserve: id, trial: this.grant.trialId, holder: this.holder, ...amount });
    const settle: Settle = (spent) => this.ledger.append({ settle: id, ...spent });
    const open = [...this.ledger.open.values()];
    const place = open.findIndex(({ reserve }) => reserve === id);
    if (place >= 0 && !this.#exceeded(amount, open.slice(0, place))) return settle;
    settle(NOTHING);
    return null;
  }

  #exceeded(amount: Amount, reserved: Reservation[]): Limit | undefined {
    return LIMITS.find(({ scope, unit }) => {
      const counted = reserved.filter(({ trial }) => scope === "run" || trial === this.grant.trialId);
      const total = counted.reduce<Amount>(add, add(this.ledger.spent[scope], amount));
      return amount[unit] > 0 && total[unit] > (this.grant.budgets[scope][unit] ?? Infinity);
    });
  }

  async #settleForKilledTrials(): Promise<void> {
    const holders = new Set([...this.ledger.open.values()].map(({ holder }) => holder));
    holders.delete(this.holder);
    for (const holder of holders) {
      const path = lockOf(this.grant, holder);
      const lock = await this.locks.tryAcquire(path, "check for a killed trial");
      if (!lock) continue;
      await discard(path, lock);
      this.ledger.refresh();
      for (const { reserve, usd, tokens, holder: owner } of [...this.ledger.open.values()]) {
        if (owner === holder) this.ledger.append({ settle: reserve, usd, tokens });
      }
    }
  }
}

function spentError(grant: Grant, limit: Limit, spent: number, amount: Amount): BenchgateError {
  const { scope, unit } = limit;
  const cause =
    `The ${scope}'s budget of ${show(grant.budgets[scope][unit] ?? 0, unit)} does not cover the next ` +
    `request: ${show(spent, unit)} spent, and it may take ${show(amount[unit], unit)}.`;
  return budgetError("budget-spent", cause, limit);
}

function crowdedError(limit: Limit): BenchgateError {
  const cause = `A request waited for room in the ${limit.scope}'s budget, which other requests had reserved.`;
  return budgetError("budget-reserved", cause, limit);
}

function budgetError(kind: string, cause: string, { scope, unit }: Limit): BenchgateError {
  const setting = scope + (unit === "usd" ? "Usd" : "Tokens");
  const price = unit === "tokens" ? ", or give the model a price under prices" : "";
  const fix = `Raise budget.${setting} (for a gate, gate.budget.${setting})${price}.`;
  return infrastructureError(kind, `${cause} ${fix}`);
}

function lockOf({ ledger }: Grant, holder: string): string {
  return `${ledger}.${encodeURIComponent(holder)}.lock`;
}

async function discard(path: string, lock: Lock): Promise<void> {
  try {
    await rm(path, { force: true });
  } finally {
    await lock.release();
  }
}
