import { printable } from "@benchgate/report";

/** Keeps text from acting as a workflow command. The runner obeys a line that starts with `::`, and `##[` anywhere in a line. */
export function escapeForLog(text: string): string {
  return printable(text)
    .replace(/^([^\S\n]*)::/gm, "$1| ::")
    .replaceAll("##[", "## [");
}
