import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import { summarize, type RunOutput, type Trial } from "@benchgate/task";
import { verifierNameOf, verifierOf } from "@benchgate/trial";
import type { JobTask } from "../plan/plan.js";

/** The figures that a benchmark's own verifier gives for each agent of a job. */
export async function headlinesOf(
  trials: readonly Trial[],
  tasks: readonly JobTask[],
  config: Config,
  registry: Registry,
): Promise<RunOutput["headlines"]> {
  const nameByTask = new Map(tasks.map(({ path, reading }) => [path, verifierNameOf(reading.task, config)]));
  const known = new Set(registry.list("verifiers").map(({ name }) => name));
  const headlines: RunOutput["headlines"] = [];
  for (const name of new Set(nameByTask.values())) {
    if (!known.has(name)) continue;
    const verifier = await verifierOf(name, config, registry);
    if (!verifier.headline) continue;
    const judged = trials.filter((trial) => nameByTask.get(trial.taskPath) === name);
    for (const { agent, model, variant } of summarize(judged)) {
      const figures = verifier.headline(
        judged.filter((trial) => trial.agent === agent && trial.model === model && trial.variant === variant),
      );
      headlines.push({ verifier: name, agent, model, ...(variant !== undefined && { variant }), figures });
    }
  }
  return headlines;
}
