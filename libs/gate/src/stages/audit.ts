import { AUDIT_RULES, hoistUniversal } from "@benchgate/audit";
import { defineStage, type StageTask } from "@benchgate/registry";
import {
  toFailure,
  type Audit,
  type Failure,
  type Finding,
  type TaskReading,
  type Waived,
} from "@benchgate/task";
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
      const audited = await Promise.all(
        tasks.map(async (task) => ({
          path: task.path,
          task: task.reading.task,
          ...(await auditOne(task, gate)),
        })),
      );
      gate.internal.report(hoistUniversal(audited, gate.internal.config));
      return audited.map(({ path, findings, waived, error }) => ({
        path,
        findings: [],
        rated: { findings, waived },
        error,
      }));
    },
  }),
});

/** A failure is that task's error, and does not stop the others. */
async function auditOne(
  task: StageTask,
  gate: InternalContext,
): Promise<{ audit: Audit | null; findings: Finding[]; waived: readonly Waived[]; error?: Failure }> {
  const { internal } = gate;
  // A probe that only warned on the base branch has got worse, unless a setting is what makes it an error.
  const errorsOf = async (base: TaskReading): Promise<Finding[]> =>
    (base.task ? (await internal.auditBase(task, base)).findings : []).filter(
      ({ rule, severity }) => (internal.config.rules[rule] ?? severity) === "error",
    );
  try {
    const audited = await internal.audit(task);
    const { findings, waived } = task.rate(audited.findings);
    return {
      audit: audited.audit,
      findings: await excusedByBase(findings, task, gate, errorsOf, ({ rule }) => rule),
      waived,
    };
  } catch (error) {
    return { audit: null, findings: [], waived: [], error: toFailure(error) };
  }
}
