import { definePlugin, defineStage, type Finding, type StageTask } from "benchgate";
import { z } from "zod";

/** An agent works more slowly than a finished solution runs, so a limit that barely fits the oracle is too short. */
function findingsOf({ reading, trials }: StageTask, share: number): Finding[] {
  const limitSec = reading.task?.agent.timeoutSec;
  // The stage oracle-and-nop has run by now, so its trials are here.
  const worked = trials
    .find(({ agent }) => agent === "oracle")
    ?.phases.find(({ phase }) => phase === "agent");
  if (!limitSec || !worked) return [];
  const tookSec = (Date.parse(worked.finishedAt) - Date.parse(worked.startedAt)) / 1000;
  if (tookSec <= share * limitSec) return [];
  const message = `The oracle took ${Math.ceil(tookSec)} s of the ${limitSec} s that agents get. Raise timeout_sec under [agent].`;
  return [{ rule: "oracle-slow", severity: "warning", message, file: "task.toml" }];
}

const stage = defineStage({
  name: "my-stage",
  description: "The time limit leaves agents much more time than the oracle needs",
  // Users can set these under rules in benchgate.yaml, and a task can waive their warnings.
  rules: ["oracle-slow"],
  // Users set these under options.stages.
  options: z.strictObject({ share: z.number().positive().default(0.25) }),
  create: (_services, { share }) => ({
    paid: false,
    // One result for each task, even if there is nothing to say.
    run: async (tasks) => tasks.map((task) => ({ path: task.path, findings: findingsOf(task, share) })),
  }),
});

export default definePlugin({ name: "my-stage", apiVersion: 1, stages: [stage] });
