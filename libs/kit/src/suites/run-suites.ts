import { join } from "node:path";
import type { Image, Sandbox, SandboxFactory, VerifierContext } from "@benchgate/registry";
import {
  LONGEST_TIMER_MS,
  taskError,
  usageError,
  type Limits,
  type Note,
  type Variables,
} from "@benchgate/task";
import pLimit from "p-limit";
import { packAgentsWork, packSubmission } from "./submission.js";
import { SuiteStepFailure, SuiteWorkspace, type SuiteStepRecord } from "./workspace.js";

/** A benchmark's rules. A method that throws a `SuiteStepFailure` gives a result; any other error ends the trial. */
export interface SuitePlan<Suite, Report> {
  suites: readonly Suite[];
  /** Suites at a time. */
  concurrency: number;
  /** The most that is taken from an agent's working folder. */
  maxSubmissionMb: number;
  workdir: string;
  limits: Limits;
  /** The command to which a step's script is appended, such as `bash -lc`. */
  shell: readonly string[];
  env: Variables;
  /**
   * Builds with no network. `stage` unpacks the submission. If it returns a function, that goes on in a copy
   * of the sandbox that has the verifier's network.
   */
  build(
    workspace: SuiteWorkspace,
    stage: () => Promise<void>,
  ): Promise<((online: SuiteWorkspace) => Promise<void>) | null>;
  /** Runs a suite once, in a fresh copy of the built sandbox. */
  attempt(
    workspace: SuiteWorkspace,
    suite: Suite,
    earlier: readonly (Report | SuiteStepFailure)[],
  ): Promise<Report>;
  /** Whether a suite gets another attempt after these. */
  retries(attempts: readonly (Report | SuiteStepFailure)[]): boolean;
}

/** One suite's attempts, and the steps that they ran. */
export interface SuiteRun<Suite, Report> {
  suite: Suite;
  attempts: (Report | SuiteStepFailure)[];
  log: SuiteStepRecord[];
}

export interface SuiteResults<Suite, Report> {
  buildLog: SuiteStepRecord[];
  /** In the plan's order, or why there is no build to run them on. */
  runs: SuiteRun<Suite, Report>[] | SuiteStepFailure;
  warnings: Note[];
}

/** Builds the submission once, then runs each suite where no other has left a process or a file. */
export async function runSuites<Suite, Report>(
  context: VerifierContext,
  plan: SuitePlan<Suite, Report>,
): Promise<SuiteResults<Suite, Report>> {
  const stop = new AbortController();
  const message = `Building and testing did not end within ${context.timeoutSec} s. Raise timeout_sec under [verifier] in task.toml.`;
  const timer = setTimeout(
    () => stop.abort(taskError("verifier-timeout", message)),
    Math.min(context.timeoutSec * 1000, LONGEST_TIMER_MS),
  );
  const signal = AbortSignal.any([context.signal, stop.signal]);
  try {
    const stoppable = { ...context, signal };
    const buildLog: SuiteStepRecord[] = [];
    const warnings: Note[] = [];
    const image = await orFailure(build(stoppable, plan, buildLog, warnings));
    if (image instanceof SuiteStepFailure) return { buildLog, runs: image, warnings };

    const runSuite = async (suite: Suite): Promise<SuiteRun<Suite, Report>> => {
      const run: SuiteRun<Suite, Report> = { suite, attempts: [], log: [] };
      const attempt = (workspace: SuiteWorkspace): Promise<Report> =>
        plan.attempt(workspace, suite, run.attempts);
      do run.attempts.push(await orFailure(inSandbox(stoppable, plan, { image }, run.log, attempt)));
      while (plan.retries(run.attempts));
      return run;
    };
    // After an error there will be no score, so the other suites stop.
    const stopAll = (error: unknown): [] => (stop.abort(error), []);
    const runs = await pLimit(plan.concurrency).map(plan.suites, (suite) => runSuite(suite).catch(stopAll));
    signal.throwIfAborted();
    return { buildLog, runs: runs.flat(), warnings };
  } finally {
    clearTimeout(timer);
  }
}

type BuildPlan = Omit<SuitePlan<unknown, unknown>, "suites" | "attempt" | "retries">;

async function build(
  context: VerifierContext,
  plan: BuildPlan,
  log: SuiteStepRecord[],
  warnings: Note[],
): Promise<Image> {
  const { submission, logsDir, sandboxes } = context;
  const archive = join(logsDir, "submission.tar.gz");
  if (submission === null) await packAgentsWork(context, archive, plan.maxSubmissionMb);
  else await packSubmission(submission, archive);

  const offline = { network: { mode: "no-network" } } as const;
  const { image, finish } = await inSandbox(context, plan, offline, log, async (workspace, sandbox) => {
    warnings.push(...sandbox.warnings);
    const stage = (): Promise<void> => workspace.unpack(archive, (why) => notAnArchive(submission, why));
    const finish = await plan.build(workspace, stage);
    return { finish, image: await sandboxes.snapshot(sandbox) };
  });
  if (!finish) return image;
  return inSandbox(context, plan, { image }, log, async (workspace, sandbox) => {
    await finish(workspace);
    return sandboxes.snapshot(sandbox);
  });
}

async function inSandbox<T>(
  { sandboxes, task, env, signal }: VerifierContext,
  plan: BuildPlan,
  changes: Parameters<SandboxFactory["start"]>[0],
  log: SuiteStepRecord[],
  work: (workspace: SuiteWorkspace, sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const sandbox = await sandboxes.start({ workdir: plan.workdir, limits: plan.limits, ...changes });
  const settings = { shell: plan.shell, env: { ...env, ...plan.env }, user: task.verifier.user, signal };
  try {
    return await work(new SuiteWorkspace(sandbox, settings, log), sandbox);
  } finally {
    // A failed clean-up keeps the score. The trial retries it at its end, and warns.
    await sandbox.dispose().catch(() => undefined);
  }
}

async function orFailure<T>(work: Promise<T>): Promise<T | SuiteStepFailure> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof SuiteStepFailure) return error;
    throw error;
  }
}

function notAnArchive(submission: string | null, why: string): Error {
  return submission === null
    ? taskError("submission-unreadable", `Cannot unpack the agent's work. Check the image's tar.\n${why}`)
    : usageError("bad-submission", `Cannot unpack ${submission}. Give a folder, a tar or a tar.gz.\n${why}`);
}
