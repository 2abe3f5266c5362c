const SLIPS: readonly [RegExp, string][] = [
  [/^```/, "Remove the Markdown fence."],
  [/^(<{7}|={7}|>{7})/, "Finish the merge that left this marker."],
  [/[\u00a0\u200b\u202f\ufeff]/, "The line holds a no-break or zero-width space. Type it again."],
  [/[=:]\s*[“”‘’]/, "Use straight quotes."],
  [/^\s*\/\//, "Remove the // comment."],
];

/** The fix for a line that does not parse, if it shows a slip that is common to all formats. */
export function slipIn(line: string): string | undefined {
  return SLIPS.find(([pattern]) => pattern.test(line))?.[1];
}
