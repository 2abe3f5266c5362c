import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Amount, SharedLedger, Shortfall } from "@benchgate/registry";
import { budgetsOf } from "@benchgate/trial";
import { WithStartWorkflowOperation } from "@temporalio/client";
import pLimit from "p-limit";
import { OUTAGE_TIMEOUTS, type FleetConnection } from "../shared/connection.js";
import { budgetWorkflowId, type Plan, type TrialWork } from "../shared/protocol.js";
import { NOTHING, sum, type Account, type Answer, type Claim } from "../workflows/account.js";

/** For how many of the fleet's time-outs a try may be silent before its reservation counts as spent. */
const LEASE_TIMEOUTS = 5;

const exceeds = (a: Amount, b: Amount): boolean => a.usd > b.usd || a.tokens > b.tokens;

/** One try's spending. Where there is a budget, no request leaves before the run's account has granted its cost. */
export class RemoteBudget implements SharedLedger {
  spent = NOTHING;
  readonly #reserved: Amount[] = [];
  /** What the try may spend without asking the account. */
  #ceiling = NOTHING;
  /** Whether so much budget is left that no other try waits for what this one holds. */
  #spare = false;
  #renewal: NodeJS.Timeout | undefined;
  readonly #holder = randomBytes(6).toString("base64url");
  readonly #oneAtATime = pLimit(1);
  readonly #budgets: Claim["budgets"];
  /** Null if there is no budget to keep. */
  readonly #account: { workflowId: string; args: [Account, boolean] } | null;

  constructor(
    private readonly connection: FleetConnection,
    { settings, spent }: Plan,
    private readonly work: TrialWork,
  ) {
    const { trial, run } = (this.#budgets = budgetsOf(settings.config));
    const oneTrial = (run.usd ?? run.tokens) === null;
    const unlimited = work.spec.identity.model === null || (oneTrial && (trial.usd ?? trial.tokens) === null);
    const workflowId = budgetWorkflowId(settings.runId, oneTrial ? work.id : undefined);
    this.#account = unlimited ? null : { workflowId, args: [{ spent, holdings: {} }, oneTrial] };
  }

  reserve(amount: Amount, signal: AbortSignal): Promise<Shortfall | null> {
    return this.#oneAtATime(async () => {
      if (this.#account && exceeds(sum(this.spent, ...this.#reserved, amount), this.#ceiling)) {
        const { shortfall } = await this.#claimThroughOutage(amount, signal);
        if (shortfall) return shortfall;
      }
      this.#reserved.push(amount);
      return null;
    });
  }

  settle(reserved: Amount, spent: Amount): void {
    this.#reserved.splice(this.#reserved.indexOf(reserved), 1);
    this.spent = sum(this.spent, spent);
    if (!this.#spare || exceeds(this.spent, this.#ceiling)) void this.#report();
  }

  /** Gives back what the try reserved and did not spend. */
  async end(): Promise<void> {
    if (this.#renewal) await this.#report();
    clearInterval(this.#renewal);
  }

  /** Ends the trial's part in the account, and says what all its tries spent, killed ones too. Null if nothing knows. */
  async close(): Promise<Amount | null> {
    if (!this.#account) return null;
    return this.#update<Amount>("close", this.work.id).catch(() => null);
  }

  /** If it fails, the account goes on counting what it had granted. */
  async #report(): Promise<void> {
    if (this.#account) await this.#oneAtATime(() => this.#claim(NOTHING)).catch(() => undefined);
  }

  async #claim(wanted: Amount): Promise<Answer> {
    const leaseMs = LEASE_TIMEOUTS * this.connection.timeoutMs;
    this.#renewal ??= setInterval(() => void this.#report(), leaseMs / 2).unref();
    const [spent, reserved] = [this.spent, sum(...this.#reserved)];
    // The account gives up the spare room on this message, even if its answer is lost.
    [this.#ceiling, this.#spare] = [sum(spent, reserved), false];
    const request: Claim = {
      holder: this.#holder,
      trial: this.work.id,
      spent,
      reserved,
      wanted,
      earlier: this.work.spent ?? NOTHING,
      budgets: this.#budgets,
      leaseMs,
    };
    const answer = await this.#update<Answer>("claim", request);
    if (answer.shortfall) return answer;
    this.#ceiling = sum(this.#ceiling, wanted, answer.spare ? wanted : NOTHING);
    this.#spare = answer.spare;
    return answer;
  }

  async #update<T>(name: string, argument: unknown): Promise<T> {
    const { connection } = this;
    const startWorkflowOperation = new WithStartWorkflowOperation("benchgateBudget", {
      workflowId: this.#account?.workflowId ?? "",
      args: this.#account?.args ?? [],
      taskQueue: connection.taskQueue,
      workflowIdConflictPolicy: "USE_EXISTING",
    });
    const result: unknown = await connection.call(() =>
      connection.client.workflow.executeUpdateWithStart(name, { args: [argument], startWorkflowOperation }),
    );
    return result as T;
  }

  async #claimThroughOutage(wanted: Amount, signal: AbortSignal): Promise<Answer> {
    const deadline = performance.now() + OUTAGE_TIMEOUTS * this.connection.timeoutMs;
    for (;;) {
      try {
        return await this.#claim(wanted);
      } catch (error) {
        if (performance.now() > deadline) throw error;
      }
      await sleep(1000, undefined, { signal });
    }
  }
}
