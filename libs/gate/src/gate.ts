import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Config } from "@benchgate/config";
import type { Change } from "@benchgate/registry";
import { requireHome, type Run, type RunContext } from "@benchgate/runner";
import {
  FREE_AGENTS,
  messageOf,
  SCHEMA_VERSION,
  someOf,
  spendingOf,
  summarize,
  toFailure,
  writeJsonAtomic,
  type BenchgateEvent,
  type Configuration,
  type Failure,
  type Finding,
  type GatedTask,
  type GateOutput,
  type Trial,
} from "@benchgate/task";
import { lacksBaseline } from "./difficulty.js";
import { gateConfig, planPaidStages, type PaidRequest } from "./paid-plan.js";
import { gateVerdict } from "./rules.js";
import { Stages } from "./stages.js";

/** What the result says until the gate replaces it, so that it is true after SIGKILL too. */
const UNFINISHED: Failure = {
  kind: "unfinished",
  owner: "infrastructure",
  message: "This gate has not finished. If it is no longer running, it was killed: run it again.",
};

const NOT_OWN =
  "Not all of these commits were written in your clone, so they are gated as a stranger's pull request is.";

export interface GateRequest extends PaidRequest {
  pr: number | null;
  dryRun: boolean;
  fresh?: boolean;
  /** Set on a deploy server, where no commit is the user's own. */
  onServer?: boolean;
  /** Pins the commits. It is called inside the run, so that its failure is this run's result. */
  open(context: RunContext): Promise<Change>;
  configure(change: Change, context: RunContext): Promise<GateSetUp>;
}

export interface GateSetUp {
  config: Config;
  configuration: Configuration;
  /** What is wrong with the pull request's own configuration. */
  findings: Finding[];
  /** Set if no paid agent may run, whatever was asked for. */
  unpaid: boolean;
}

/** Gates a pull request. It never rejects: every ending is a result, written to the run's own folder. */
export async function runGate(request: GateRequest, outer: RunContext): Promise<GateOutput> {
  const output = unfinishedOutput(request);
  const onEvent = (event: BenchgateEvent): void => {
    if (event.type === "notice") output.notices.push(event.message);
    outer.onEvent(event);
  };
  const context = { ...outer, onEvent };
  try {
    const runDir = join(context.services.home, "runs", output.runId);
    await requireHome(context.services.home, runDir);
    output.runDir = runDir;
    await save(output);
    await context.runs.with(
      context,
      (run) => gateChange(request, output, runDir, run, context),
      output.runId,
    );
    context.signal.throwIfAborted();
    output.error = null;
    output.verdict = gateVerdict(output);
  } catch (error) {
    output.error = toFailure(context.signal.aborted ? context.signal.reason : error);
  }
  Object.assign(output, totalsOf(output.tasks.flatMap((task) => task.trials)), {
    finishedAt: new Date().toISOString(),
  });
  if (output.tasks.some(lacksBaseline)) output.difficultyMeasured = false;
  await save(output).catch((error: unknown) => {
    onEvent({ type: "notice", message: `The result could not be stored: ${messageOf(error)}` });
  });
  return output;
}

async function gateChange(
  request: GateRequest,
  output: GateOutput,
  runDir: string,
  run: Run,
  context: RunContext,
): Promise<void> {
  const notice = (message: string): void => context.onEvent({ type: "notice", message });
  const change = await request.open(context);
  const { headSha, baseSha } = change;
  Object.assign(output, { headSha, baseSha });
  await save(output);

  const setUp = await request.configure(change, context);
  const { configuration } = setUp;
  output.configuration = configuration;
  output.findings.push(...setUp.findings);
  await save(output);

  const config = gateConfig(setUp.config);
  const { tasks, untested, ignored, strayFiles } = await change.changedTasks(config);
  output.findings.push(...untested);
  output.tasks = tasks.map((task): GatedTask => ({
    ...task,
    verdict: "skipped",
    error: null,
    findings: [],
    waived: [],
    audit: null,
    trials: [],
  }));
  context.onEvent({
    type: "gate-started",
    runId: run.id,
    headSha,
    baseSha,
    configuration,
    taskPaths: tasks.map(({ path }) => path),
  });
  if (strayFiles.length > 0) notice(`Changed, but part of no task: ${someOf(strayFiles)}.`);
  if (ignored.length > 0) notice(`Changed, and not tested because of ignorePaths: ${someOf(ignored)}.`);
  (await change.caveats(config)).forEach(notice);

  const present = output.tasks.filter((task) => task.change !== "removed");
  const paid = await planPaidStages(
    setUp.unpaid ? { ...request, agents: [] } : request,
    present,
    config,
    context,
  );
  if (present.length === 0) {
    if (untested.length === 0)
      notice(`No task under ${config.tasksDir} is added or modified, so there was nothing to test.`);
  } else if (!request.dryRun) {
    const foreign = request.onServer === true || !change.ownCommits;
    if (foreign && request.pr === null) notice(NOT_OWN);
    await new Stages(
      { tasks: present, findings: output.findings },
      { change, config, paid, runDir, fresh: request.fresh ?? false, foreign },
      run,
      context,
    ).runAll();
  }
}

export function totalsOf(
  trials: readonly Trial[],
): Pick<GateOutput, "difficultyMeasured" | "summaries" | "costUsd"> {
  const paid = trials.filter(({ agent }) => !FREE_AGENTS.includes(agent));
  const { usage, costUsd } = spendingOf(trials);
  return {
    difficultyMeasured: paid.length > 0 && paid.every(({ status }) => status === "scored"),
    summaries: summarize(trials),
    costUsd: usage ? costUsd : 0,
  };
}

export function unfinishedOutput({ pr, dryRun }: Pick<GateRequest, "pr" | "dryRun">): GateOutput {
  return {
    schemaVersion: SCHEMA_VERSION,
    runId: randomUUID(),
    runDir: null,
    pr,
    headSha: null,
    baseSha: null,
    dryRun,
    verdict: "error",
    error: UNFINISHED,
    notices: [],
    findings: [],
    tasks: [],
    ...totalsOf([]),
    startedAt: new Date().toISOString(),
    finishedAt: null,
  };
}

async function save(output: GateOutput): Promise<void> {
  if (output.runDir !== null) await writeJsonAtomic(join(output.runDir, "result.json"), output);
}
