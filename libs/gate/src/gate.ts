import { join } from "node:path";
import type { ChangeSource, Services } from "@benchgate/registry";
import { requireHome, type CallControl, type Run, type Runs } from "@benchgate/runner";
import {
  messageOf,
  someOf,
  toFailure,
  writeJsonAtomic,
  type BenchgateEvent,
  type GatedTask,
  type GateOutput,
} from "@benchgate/task";
import type { GateConfigurer, OnServer } from "./configuration/configurer.js";
import type { StageLoop } from "./loop/loop.js";
import { gateVerdict } from "./loop/verdict.js";
import { totalsOf, unfinishedOutput } from "./output.js";
import { lacksBaseline } from "./paid/difficulty.js";
import type { PaidPlanner } from "./paid/plan.js";
import { changeRequestOf, type GateRequest } from "./request.js";

const NOT_OWN =
  "Not all of these commits were written in your clone, so they are gated as a stranger's pull request is.";

/** Gates a pull request. Its configuration's plugins go into the registry, so each gate needs a registry of its own. */
export class Gate {
  constructor(
    private readonly changes: ChangeSource,
    private readonly configurer: GateConfigurer,
    private readonly planner: PaidPlanner,
    private readonly loop: StageLoop,
    private readonly runs: Runs,
    private readonly services: Services,
    private readonly cwd: string,
  ) {}

  /** It never rejects: every ending is a result, written to the run's own folder. */
  async run(request: GateRequest, outer: CallControl, server?: OnServer): Promise<GateOutput> {
    const { pr = null, dryRun = false } = request;
    const output = unfinishedOutput({ pr: Number.isSafeInteger(pr) ? pr : null, dryRun });
    const { signal } = outer;
    const onEvent = (event: BenchgateEvent): void => {
      if (event.type === "notice") output.notices.push(event.message);
      outer.onEvent(event);
    };
    const control = { signal, onEvent };
    try {
      const runDir = join(this.services.home, "runs", output.runId);
      await requireHome(this.services.home, runDir);
      output.runDir = runDir;
      await save(output);
      const work = (run: Run): Promise<void> => this.#gate(request, server, output, { run, runDir, control });
      await this.runs.with(control, work, output.runId);
      signal.throwIfAborted();
      output.error = null;
      output.verdict = gateVerdict(output);
    } catch (error) {
      output.error = toFailure(signal.aborted ? signal.reason : error);
    }
    Object.assign(output, totalsOf(output.tasks.flatMap((task) => task.trials)));
    output.finishedAt = new Date().toISOString();
    if (output.tasks.some(lacksBaseline)) output.difficultyMeasured = false;
    await save(output).catch((error: unknown) => {
      onEvent({ type: "notice", message: `The result could not be stored: ${messageOf(error)}` });
    });
    return output;
  }

  async #gate(
    request: GateRequest,
    server: OnServer | undefined,
    output: GateOutput,
    { run, runDir, control }: { run: Run; runDir: string; control: CallControl },
  ): Promise<void> {
    const notice = (message: string): void => control.onEvent({ type: "notice", message });
    const change = await this.changes.open(changeRequestOf(request, this.cwd, control));
    const { headSha, baseSha } = change;
    Object.assign(output, { headSha, baseSha });
    await save(output);

    const configured = await this.configurer.configure(change, request, server, notice);
    const { config, configuration, findings, mends = false } = configured;
    output.configuration = configuration;
    output.findings.push(...findings);
    await save(output);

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
    const taskPaths = tasks.map(({ path }) => path);
    control.onEvent({ type: "gate-started", runId: run.id, headSha, baseSha, configuration, taskPaths });
    if (strayFiles.length > 0) notice(`Changed, but part of no task: ${someOf(strayFiles)}.`);
    if (ignored.length > 0) notice(`Changed, and not tested because of ignorePaths: ${someOf(ignored)}.`);
    (await change.caveats(config)).forEach(notice);

    const present = output.tasks.filter((task) => task.change !== "removed");
    const paid = await this.planner.plan(request, present, config, mends);
    if (present.length === 0 && untested.length === 0)
      notice(`No task under ${config.tasksDir} is added or modified, so there was nothing to test.`);
    if (present.length === 0 || output.dryRun) return;
    const foreign = server !== undefined || !change.ownCommits;
    if (foreign && output.pr === null) notice(NOT_OWN);
    const fresh = request.fresh ?? false;
    await this.loop.run(present, output, { run, runDir, change, config, paid, foreign, fresh }, control);
  }
}

async function save(output: GateOutput): Promise<void> {
  if (output.runDir !== null) await writeJsonAtomic(join(output.runDir, "result.json"), output);
}
