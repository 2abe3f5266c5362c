import { chanceOfPass, getOrAdd, spendingOf, type Trial } from "@benchgate/task";
import type { Metric } from "../job/request.js";
import { agentName, exceptionOf, modelInfo, spendingFields } from "./trial-files.js";

/** How one agent, model and variant did on one data set. */
class Evaluation {
  #scored = 0;
  #errors = 0;
  /** By the reward's key, then its value. */
  readonly #rewards = new Map<string, Map<number, string[]>>();
  /** Trials' names, by the exception's type. */
  readonly #exceptions = new Map<string, string[]>();
  /** By task. Null once a trial has any reward but a single 0 or 1, as Harbor then gives no pass@k. */
  #attempts: Map<string, { made: number; failed: number }> | null = new Map();

  constructor(readonly first: Pick<Trial, "agent" | "model" | "variant" | "dataset">) {}

  add({ name, taskPath, reward, rewards }: Trial, exceptions: ReadonlySet<string>): void {
    if (exceptions.size > 0) this.#errors += 1;
    for (const type of exceptions) getOrAdd(this.#exceptions, type, () => []).push(name);
    if (reward === null) return;
    this.#scored += 1;
    const entries = Object.entries(rewards ?? { reward });
    for (const [key, value] of entries) {
      const byValue = getOrAdd(this.#rewards, key, () => new Map<number, string[]>());
      getOrAdd(byValue, value, () => []).push(name);
    }
    if (entries.length !== 1 || (reward !== 0 && reward !== 1)) this.#attempts = null;
    if (!this.#attempts) return;
    const attempts = getOrAdd(this.#attempts, taskPath, () => ({ made: 0, failed: 0 }));
    attempts.made += 1;
    attempts.failed += 1 - reward;
  }

  describe(metrics: readonly Metric[]): object {
    const spelt = (value: number): string => (Number.isInteger(value) ? value.toFixed(1) : String(value));
    return {
      n_trials: this.#scored,
      n_errors: this.#errors,
      metrics: this.#scored > 0 ? metrics.map((metric) => this.#measure(metric)) : [],
      pass_at_k: this.#passAtK(),
      reward_stats: Object.fromEntries(
        [...this.#rewards].map(([key, byValue]) => [
          key,
          Object.fromEntries([...byValue].map(([value, names]) => [spelt(value), names])),
        ]),
      ),
      exception_stats: Object.fromEntries(this.#exceptions),
    };
  }

  /** As in Harbor, several rewards give a figure each, in which a trial that lacks one counts as 0. */
  #measure(metric: Metric): object {
    const figures = [...this.#rewards].map(([key, byValue]): [string, number] => {
      let [sum, min, max, count] = [0, Infinity, -Infinity, 0];
      for (const [value, { length }] of byValue) {
        sum += value * length;
        min = Math.min(min, value);
        max = Math.max(max, value);
        count += length;
      }
      if (count < this.#scored) [min, max] = [Math.min(min, 0), Math.max(max, 0)];
      return [this.#rewards.size === 1 ? metric : key, { mean: sum / this.#scored, sum, min, max }[metric]];
    });
    return Object.fromEntries(figures);
  }

  /** For Harbor's k: the powers of 2 and the multiples of 5, up to the attempts that every task has. */
  #passAtK(): Record<number, number> {
    const tasks = [...(this.#attempts?.values() ?? [])];
    const most = tasks.length > 0 ? tasks.reduce((least, { made }) => Math.min(least, made), Infinity) : 0;
    const chances: Record<number, number> = {};
    for (let k = 2; k <= most; k++) {
      if (k % 5 !== 0 && !Number.isInteger(Math.log2(k))) continue;
      chances[k] =
        tasks.reduce((sum, { made, failed }) => sum + chanceOfPass(made, failed, k), 0) / tasks.length;
    }
    return chances;
  }
}

/** The `stats` of Harbor's job result, kept up as trials finish. */
export class JobStats {
  planned = 0;
  running = 0;
  retries = 0;
  completed = 0;
  #errored = 0;
  #cancelled = 0;
  #spending = spendingOf([]);
  readonly #evaluations = new Map<string, Evaluation>();

  constructor(private readonly metrics: readonly Metric[] = ["mean"]) {}

  add(trial: Trial): void {
    const { agent, model, variant, dataset } = trial;
    const exceptions = new Set(
      [trial, ...(trial.steps ?? [])].flatMap((part) => exceptionOf(part)?.type ?? []),
    );
    const key = JSON.stringify([agent, model, variant, dataset]);
    getOrAdd(this.#evaluations, key, () => new Evaluation({ agent, model, variant, dataset })).add(
      trial,
      exceptions,
    );
    this.completed += 1;
    this.#spending = spendingOf([this.#spending, trial]);
    if (exceptions.size > 0) this.#errored += 1;
    if (trial.error?.kind === "interrupted") this.#cancelled += 1;
  }

  toJSON(): object {
    const evaluations = [...this.#evaluations.values()];
    const keyOf = ({ first }: Evaluation, model = modelInfo(first.model)?.name): string =>
      [agentName(first), model, first.dataset ?? "adhoc"].filter(Boolean).join("__");
    const evals = evaluations.map((evaluation): [string, object] => {
      // Harbor's key leaves out the provider, and two may serve one model.
      const shared = evaluations.some((other) => other !== evaluation && keyOf(other) === keyOf(evaluation));
      const key = keyOf(evaluation, shared ? (evaluation.first.model ?? "") : undefined);
      return [key, evaluation.describe(this.metrics)];
    });
    return {
      n_completed_trials: this.completed,
      n_errored_trials: this.#errored,
      n_running_trials: this.running,
      n_pending_trials: this.planned - this.completed - this.running,
      n_cancelled_trials: this.#cancelled,
      n_retries: this.retries,
      evals: Object.fromEntries(evals),
      ...spendingFields(this.#spending),
    };
  }
}
