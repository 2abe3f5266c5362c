import type { Score } from "@benchgate/registry";
import {
  BenchgateError,
  spendingOf,
  toFailure,
  type EventListener,
  type Failure,
  type Note,
  type Phase,
  type StepResult,
  type Trial,
  type TrialIdentity,
} from "@benchgate/task";

type Spending = Pick<Trial, "usage" | "costUsd">;

const inStep = (name: string, message: string): string => `In the step ${JSON.stringify(name)}: ${message}`;

/** Gathers what is known of a trial as it runs, and turns it into the result. */
export class TrialRecord {
  readonly marks: Note[] = [];
  readonly warnings: Note[] = [];
  agentVersion: string | null = null;
  spending: Spending = { usage: null, costUsd: null };
  /** How long the model's provider kept the agent waiting. */
  waitedSec = 0;
  readonly #startedAt = new Date().toISOString();
  readonly #phases: Trial["phases"] = [];
  readonly #steps: StepResult[] = [];

  constructor(
    private readonly identity: TrialIdentity,
    private readonly onEvent?: EventListener,
  ) {}

  /** A trial's two sandboxes may both give the same warning. */
  warn(...notes: readonly Note[]): void {
    for (const note of notes)
      if (!this.warnings.some(({ message }) => message === note.message)) this.warnings.push(note);
  }

  mark(...notes: readonly Note[]): void {
    const step = this.#steps.at(-1);
    step?.marks.push(...notes);
    this.marks.push(
      ...notes.map((note) => (step ? { ...note, message: inStep(step.name, note.message) } : note)),
    );
  }

  spend(spending: Spending): void {
    const step = this.#steps.at(-1);
    if (step) Object.assign(step, spending);
    this.spending = spendingOf([this.spending, spending]);
  }

  /** Keeps a step's own result. Its error keeps its owner, and gains the step's name. */
  async step(name: string, work: () => Promise<Score>): Promise<Score> {
    const step: StepResult = {
      name,
      reward: null,
      rewards: null,
      tests: null,
      error: null,
      marks: [],
      usage: null,
      costUsd: null,
      phases: [],
    };
    this.#steps.push(step);
    const firstPhase = this.#phases.length;
    try {
      const score = await work();
      Object.assign(step, { reward: score.reward, rewards: score.rewards, tests: score.tests });
      return score;
    } catch (error) {
      step.error = toFailure(error);
      const { owner, kind, message } = step.error;
      throw new BenchgateError(owner, kind, inStep(name, message), { cause: error });
    } finally {
      step.phases = this.#phases.slice(firstPhase);
    }
  }

  async phase<T>(phase: Phase, work: () => Promise<T>): Promise<T> {
    this.onEvent?.({ type: "trial-phase", trial: this.identity, phase });
    const startedAt = new Date().toISOString();
    try {
      return await work();
    } finally {
      this.#phases.push({ phase, startedAt, finishedAt: new Date().toISOString() });
    }
  }

  scored({ reward, rewards, tests, failedTests, logTail, warnings, details = {} }: Score): Trial {
    this.warn(...warnings);
    const tail = reward === 1 ? null : logTail;
    return { ...this.#unscored("scored"), reward, rewards, tests, details, failedTests, logTail: tail };
  }

  failed(error: Failure): Trial {
    return { ...this.#unscored("error"), error };
  }

  skipped(reason: Note): Trial {
    this.marks.push(reason);
    return this.#unscored("skipped");
  }

  #unscored(status: Trial["status"]): Trial {
    return {
      ...this.identity,
      agentVersion: this.agentVersion,
      status,
      reward: null,
      rewards: null,
      tests: null,
      details: {},
      failedTests: [],
      error: null,
      marks: this.marks,
      warnings: this.warnings,
      logTail: null,
      ...this.spending,
      ...(this.waitedSec > 0 && { waitedSec: this.waitedSec }),
      cached: false,
      startedAt: this.#startedAt,
      finishedAt: new Date().toISOString(),
      phases: this.#phases,
      ...(this.#steps.length > 0 && { steps: this.#steps }),
    };
  }
}
