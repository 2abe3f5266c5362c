import { relative, basename } from "node:path";
import type { Adjustments, AgentChoice, PlannedSpec } from "@benchgate/store";
import { digestOf, digestTask, type TaskReading, type Note, type TrialIdentity } from "@benchgate/task";
import type { RunSettings } from "@benchgate/trial";
import { adjust } from "./adjust.js";

/** A task as a job runs it. */
export interface JobTask {
  /** As the user knows it: relative to the repository or to the current folder. */
  path: string;
  dataset?: string;
  /** It is other people's. */
  foreign?: boolean;
  reading: TaskReading;
  digest: string | null;
}

/** `outputs` are folders that may lie in the task without being part of it. */
export async function toJobTask(
  path: string,
  reading: TaskReading,
  outputs: readonly string[] = [],
): Promise<JobTask> {
  const leftOut = outputs.map((folder) => relative(reading.dir, folder));
  return { path, reading, digest: reading.task ? await digestTask(reading.dir, leftOut) : null };
}

export interface TrialPlan {
  tasks: readonly JobTask[];
  agents: readonly AgentChoice[];
  attempts: number;
  adjustments?: Adjustments;
  sandbox: string;
  settings: RunSettings;
  /** In place of `settings`, for the tasks that are marked foreign. */
  foreignSettings?: RunSettings;
  skip?: (agent: AgentChoice, taskPath: string) => Note | undefined;
}

/** One spec for each attempt, task and agent. First attempts come first, so that a cut job covers every task. */
export function planTrials(plan: TrialPlan): PlannedSpec[] {
  const { tasks, attempts, adjustments, sandbox, settings, foreignSettings = settings } = plan;
  const agents = [...new Map(plan.agents.map((choice) => [JSON.stringify(choice), choice])).values()];
  // Attempts share all but their identity, so that a large job's specs stay small.
  const pairs = tasks.flatMap(({ path, dataset, foreign, reading, digest }) => {
    const common = adjust(reading, adjustments);
    return agents.map((choice) => {
      const { agent, model, variant, adjustments: own } = choice;
      const named = {
        task: basename(reading.dir),
        taskPath: path,
        agent,
        model,
        ...(variant !== undefined && { variant }),
        ...(dataset !== undefined && { dataset }),
      };
      const shared = {
        reading: own ? adjust(reading, adjustments, own) : common,
        taskDigest: digest,
        settings: foreign ? foreignSettings : settings,
        ...(choice.settings && { agent: choice.settings }),
        ...((adjustments?.record ?? own?.record) && {
          asked: { job: adjustments?.record, agent: own?.record },
        }),
      };
      return { choice, named, shared };
    });
  });
  return Array.from({ length: attempts }, (_, index) => index + 1).flatMap((attempt) =>
    pairs.map(({ choice, named, shared }) => ({
      identity: identify(settings.runId, { ...named, attempt, sandbox }),
      ...shared,
      skip: plan.skip?.(choice, named.taskPath),
    })),
  );
}

/** The id and the folder's name follow from what the trial is, so that they are the same in every process. */
function identify(jobId: string, trial: Omit<TrialIdentity, "id" | "name">): TrialIdentity {
  const { taskPath, agent, model, attempt, variant, dataset } = trial;
  const hex = digestOf([jobId, taskPath, agent, model, attempt, variant, dataset]);
  const id = `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
  const stem = Array.from(trial.task)
    .slice(0, 32)
    .join("")
    .replace(/[_-]+$/, "");
  const suffix = BigInt(`0x${hex.slice(32)}`).toString(36);
  return { id, name: `${stem}__${suffix.slice(-7)}`, ...trial };
}

export const TASKS_READ_AT_ONCE = 8;
