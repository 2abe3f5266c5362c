import type { Comparison, ParityOutput } from "@benchgate/task";
import { configurationLines } from "../configuration.js";
import { oneLine } from "../printable.js";
import { failureRemark, type Remark } from "../remarks.js";
import { formatReward } from "../words.js";
import { page, section, table, type TerminalOptions } from "./style.js";

const MOST_DIFFERENCES = 10;

export function parityToText(output: ParityOutput, options: TerminalOptions): string {
  const { comparisons, total, record, configuration } = output;
  const side = (result: Comparison["ours"]): string[] =>
    result ? [String(result.total), String(result.passed), formatReward(result.reward)] : ["-", "-", "-"];
  const rows = comparisons.map(({ instance, ours, upstream, differences, outcome }) => [
    instance,
    ...side(ours),
    ...side(upstream),
    String(differences.length),
    outcome,
  ]);
  const sideHeader = (whose: string): string[] => [`${whose} tests`, "passed", "reward"];
  const header = ["instance", ...sideHeader("our"), ...sideHeader("upstream's"), "differing", "outcome"];
  const n = (wanted: Comparison["outcome"]): number =>
    comparisons.filter(({ outcome }) => outcome === wanted).length;
  const left = total - comparisons.length;
  const tally = `Of ${total}: ${n("agree")} agree on every test, ${n("differ")} differ, ${n("upstream-aborted")} aborted upstream, ${n("error")} could not be compared`;
  return page(
    table([header, ...rows], options),
    ...comparisons.map((comparison) => section(comparison.instance, remarksOf(comparison), options)),
    [
      ...configurationLines(configuration),
      `${tally}${left > 0 ? `, and ${left} are left: run the same command to go on` : ""}.`,
      `Record: ${oneLine(record)}`,
    ],
  );
}

function remarksOf({ differences, error, upstreamAborted }: Comparison): Remark[] {
  const remarks = differences.slice(0, MOST_DIFFERENCES).map(({ test, ours, upstream }) => ({
    label: "differs",
    text: `${test}: ours ${ours.join(", ") || "absent"}; upstream's ${upstream.join(", ") || "absent"}`,
  }));
  if (differences.length > remarks.length)
    remarks.push({ label: "differs", text: `${differences.length - remarks.length} more, in the record` });
  if (error) remarks.push(failureRemark(error));
  if (upstreamAborted !== null) remarks.push({ label: "upstream", text: upstreamAborted });
  return remarks;
}
