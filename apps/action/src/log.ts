import { printable } from "@benchgate/report";

/** The runner obeys a line that starts with `::`, and `##[` anywhere in a line. */
export function inert(text: string): string {
  return printable(text)
    .replace(/^([^\S\n]*)::/gm, "$1| ::")
    .replaceAll("##[", "## [");
}
