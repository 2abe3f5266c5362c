import type { CheckOutput } from "@benchgate/task";
import { configurationLines } from "../configuration.js";
import { oneLine } from "../printable.js";
import { findingRemark, waivedRemark } from "../remarks.js";
import { count } from "../words.js";
import { page, paint, remarkLine, type TerminalOptions } from "./style.js";

export function checkToText({ tasks, configurations = [] }: CheckOutput, options: TerminalOptions): string {
  const lines = tasks.flatMap(({ path, ok, findings, waived }) => [
    `${paint(ok ? "ok" : "fail", options)}${ok ? "  " : ""}  ${oneLine(path)}`,
    ...[...findings.map(findingRemark), ...waived.map(waivedRemark)].map(
      (remark) => `  ${remarkLine(remark, options)}`,
    ),
  ]);
  const failed = tasks.filter((task) => !task.ok).length;
  const warnings = tasks
    .flatMap((task) => task.findings)
    .filter((finding) => finding.severity === "warning").length;
  return page(lines, [
    ...configurationLines(...configurations),
    `${count(tasks.length, "task")} checked: ${failed} failed, ${count(warnings, "warning")}.`,
  ]);
}
