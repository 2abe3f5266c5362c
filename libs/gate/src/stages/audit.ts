import { AUDIT_RULES, hoistUniversal, type JudgedAudit } from "@benchgate/audit";
import { defineStage, type StageResult, type StageTask } from "@benchgate/registry";
import { toFailure, type Finding, type TaskReading } from "@benchgate/task";
import type { InternalContext } from "../loop/internals.js";
import { excusedByBase } from "./excuse.js";

export const audit = defineStage({
  name: "audit",
  description: "Cheats and damaged answers do not pass the tests, and the oracle is steady",
  rules: AUDIT_RULES,
  create: () => ({
    paid: false,
    appliesTo: ({ internal }: InternalContext) => internal.config.gate.audit,
    async run(tasks, gate: InternalContext) {
      const audited = await Promise.all(tasks.map((task) => auditOne(task, gate)));
      const judged = audited.flatMap(({ judged }) => judged ?? []);
      // It takes what it reports out of the tasks' findings.
      gate.internal.report(hoistUniversal(judged, gate.internal.config));
      return audited.map(({ result }) => result);
    },
  }),
});

/** A failure is that task's error, and does not stop the others. */
async function auditOne(
  task: StageTask,
  gate: InternalContext,
): Promise<{ result: StageResult; judged?: JudgedAudit }> {
  const { path, reading } = task;
  const { internal } = gate;
  // A probe that only warned on the base branch has got worse, unless a setting is what makes it an error.
  const errorsOf = async (base: TaskReading): Promise<Finding[]> =>
    (base.task ? (await internal.auditBase(task, base)).findings : []).filter(
      ({ rule, severity }) => (internal.config.rules[rule] ?? severity) === "error",
    );
  try {
    const { audit, findings: found } = await internal.audit(task);
    const rated = task.rate(found);
    const findings = await excusedByBase(rated.findings, task, errorsOf, ({ rule }) => rule);
    const result = { path, findings: [], rated: { findings, waived: rated.waived } };
    return { result, judged: { findings, audit, task: reading.task } };
  } catch (error) {
    return { result: { path, findings: [], error: toFailure(error) } };
  }
}
