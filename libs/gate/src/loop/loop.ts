import type { Auditor } from "@benchgate/audit";
import type { Config } from "@benchgate/config";
import type { Linter } from "@benchgate/lint";
import type { Registry, Stage, StageResult, StageTask } from "@benchgate/registry";
import { TASKS_READ_AT_ONCE, type CallControl } from "@benchgate/runner";
import type { OpenStore } from "@benchgate/store";
import { someOf, toFailure, type GatedTask, type GateOutput } from "@benchgate/task";
import pLimit from "p-limit";
import type { PaidPlan } from "../paid/plan.js";
import { checkedResults } from "./results.js";
import { GateSession, type StagePlan } from "./session.js";
import { StageWork } from "./stage-work.js";
import { judgeTask } from "./verdict.js";

interface NamedStage {
  name: string;
  rules: readonly string[];
  builtIn: boolean;
  stage: Stage;
}

const stillPasses = ({ verdict }: GatedTask): boolean => verdict !== "fail" && verdict !== "error";

/** Takes changed tasks through the registry's stages, and fills in their results. A task that fails goes no further. */
export class StageLoop {
  constructor(
    private readonly registry: Registry,
    private readonly linter: Linter,
    private readonly auditor: Auditor,
    private readonly openStore: OpenStore,
  ) {}

  /** If it rejects, no task has passed. */
  async run(tasks: GatedTask[], output: GateOutput, plan: StagePlan, control: CallControl): Promise<void> {
    const { config, paid } = plan;
    const session = new GateSession(output, plan, this.linter, this.auditor, this.openStore, control);

    const runStages = async (): Promise<void> => {
      const stages = await this.#stagesOf(config, paid);
      await pLimit(TASKS_READ_AT_ONCE).map(tasks, (task) =>
        session.add(task).catch((error: unknown) => Object.assign(task, judgeTask(task, toFailure(error)))),
      );
      for (const stage of stages) {
        const passing = tasks.filter(stillPasses);
        if (passing.length > 0 && (await runStage(stage, passing, session, paid, control.signal)))
          control.onEvent({ type: "stage-finished", stage: stage.name, tasks: structuredClone(tasks) });
      }
    };
    try {
      await runStages().finally(() => session.close());
    } catch (error) {
      for (const task of tasks.filter(stillPasses)) Object.assign(task, judgeTask(task, toFailure(error)));
      throw error;
    }
  }

  /** The free ones first. All are created before any runs, so that a wrong option costs nothing. */
  async #stagesOf({ options }: Config, { freeStagesOnly }: PaidPlan): Promise<NamedStage[]> {
    const { registry } = this;
    const all = await Promise.all(
      registry.list("stages").map(async ({ name }) => ({
        name,
        rules: registry.rulesOf(name),
        builtIn: registry.versionOf("stages", name) === null,
        stage: await registry.get("stages", name, options.stages[name]),
      })),
    );
    return [
      ...all.filter(({ stage }) => !stage.paid),
      ...all.filter(({ stage }) => stage.paid && !freeStagesOnly),
    ];
  }
}

/** Runs one stage, and judges its tasks. Gives false if the stage does not apply. */
async function runStage(
  { name, rules, builtIn, stage }: NamedStage,
  tasks: readonly GatedTask[],
  session: GateSession,
  paid: PaidPlan,
  signal: AbortSignal,
): Promise<boolean> {
  const work = new StageWork(signal);
  const gate = session.contextOf({ name, paid: stage.paid }, work);
  if (stage.appliesTo?.(gate) === false) return false;
  const views = new Map(tasks.map((task) => [task, session.viewOf(task, work)]));
  const withheld = ({ path }: StageTask): boolean => stage.paid && paid.withheld(path) !== undefined;
  const allowed = [...views.values()].filter((task) => !withheld(task));
  const unpaid = [...views.values()].filter(withheld);
  const ask = async (method: "run" | "runUnpaid", given: StageTask[]): Promise<StageResult[]> => {
    const paths = given.map(({ path }) => path);
    return paths.length === 0 || !stage[method]
      ? []
      : checkedResults(name, paths, await stage[method](given, gate));
  };
  if (unpaid[0] && !stage.runUnpaid) {
    const paths = someOf(unpaid.map(({ path }) => path));
    session.notice(
      `The stage ${name} did not run on ${paths}. ${paid.withheld(unpaid[0].path)?.message ?? ""}`,
    );
  }

  const results = await work.outcomeOf(async () => [
    ...(await ask("runUnpaid", unpaid)),
    ...(await ask("run", allowed)),
  ]);
  // An outside stage may have caught the abort, and judged nothing.
  if (!builtIn) signal.throwIfAborted();
  const byPath = new Map(results.map((result) => [result.path, result]));
  for (const [task, view] of views) {
    const { findings = [], rated, error } = byPath.get(task.path) ?? {};
    const ratings = findings.map((finding) =>
      rules.includes(finding.rule) ? view.rate([finding]) : { findings: [finding], waived: [] },
    );
    for (const rating of rated ? [rated, ...ratings] : ratings) {
      task.findings.push(...rating.findings);
      task.waived.push(...rating.waived);
    }
    Object.assign(task, judgeTask(task, error));
  }
  return true;
}
