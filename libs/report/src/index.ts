export { tally } from "./gate-view.js";
export { clip, codeBlock, codeSpan } from "./markdown/escape.js";
export { gateToMarkdown, type MarkdownOptions } from "./markdown/gate.js";
export { printable } from "./printable.js";
export { checkToSarif } from "./sarif.js";
export { auditToText } from "./terminal/audit.js";
export { checkToText } from "./terminal/check.js";
export { convertToText } from "./terminal/convert.js";
export { doctorToText } from "./terminal/doctor.js";
export { gateToText } from "./terminal/gate.js";
export { parityToText } from "./terminal/parity.js";
export { Progress } from "./terminal/progress.js";
export { runToText } from "./terminal/run.js";
export { table, type TerminalOptions } from "./terminal/style.js";
export type { Results, TrialFiles } from "@benchgate/task";

/** HTML, JUnit and CSV, which only `view` and the end of a gate need. */
export function loadFormats(): Promise<typeof import("./export/formats.js")> {
  return import("./export/formats.js");
}
