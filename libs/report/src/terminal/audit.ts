import type { AuditOutput } from "@benchgate/task";
import { configurationLines } from "../configuration.js";
import { oneLine } from "../printable.js";
import { auditRemarks, failureRemark, findingRemark, waivedRemark } from "../remarks.js";
import { count } from "../words.js";
import { page, section, table, type TerminalOptions } from "./style.js";

export function auditToText(output: AuditOutput, options: TerminalOptions): string {
  const { tasks, findings, runDir, configuration } = output;
  const rows = tasks.map(({ path, ok, error, oracleRewards, nopReward, probes, mutants }) => {
    const tried = probes.filter(({ outcome }) => outcome !== "not-applicable");
    return [
      path,
      oracleRewards.map((reward) => reward ?? "error").join(", ") || "-",
      String(nopReward ?? "-"),
      tried.length > 0
        ? `${tried.filter(({ outcome }) => outcome === "won").length} of ${tried.length}`
        : "-",
      mutants.total > 0 ? `${mutants.killed} of ${mutants.total}` : "-",
      error ? "error" : ok ? "ok" : "fail",
    ];
  });
  const details = tasks.map((task) => {
    const own = task.error ? [failureRemark(task.error)] : auditRemarks(task);
    const remarks = [...task.findings.map(findingRemark), ...task.waived.map(waivedRemark), ...own];
    return section(task.path, remarks, options);
  });
  return page(
    table([["task", "oracle", "nop", "probes won", "mutants caught", "result"], ...rows], options),
    ...details,
    section("All tasks", findings.map(findingRemark), options),
    [
      ...configurationLines(configuration),
      `${count(tasks.length, "task")} audited: ${tasks.filter(({ ok }) => !ok).length} not ok. Logs: ${oneLine(runDir)}`,
    ],
  );
}
