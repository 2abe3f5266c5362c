import type { Note } from "@benchgate/task";
import { type Branch, type Instance, activeBranches } from "../benchmark/instance.js";
import type { EvalFile, Row } from "./eval-file.js";
import type { ScoringOptions } from "./options.js";

export function fullName({ branch, name }: Pick<Row, "branch" | "name">): string {
  return branch ? `${branch}/${name}` : name;
}

function namesIn(branches: readonly Branch[], list: "tests" | "ignoredTests"): Set<string> {
  return new Set(branches.flatMap((branch) => branch[list].map((name) => `${branch.name}/${name}`)));
}

/** The rows that make up the score. */
export function countedRows(
  instance: Instance,
  file: Pick<EvalFile, "test_results" | "test_branches">,
  unlistedTests: ScoringOptions["unlistedTests"],
): Row[] {
  const branches = activeBranches(instance);
  const active = branches.map(({ name }) => name);
  // Upstream looks at a row's branch only if the file was made for other branches.
  const sameBranches = active.toSorted().join("/") === file.test_branches.toSorted().join("/");
  const ignored = namesIn(instance.branches, "ignoredTests");
  const listed = unlistedTests === "drop" ? namesIn(branches, "tests") : new Set();
  return file.test_results.filter(
    (row) =>
      (sameBranches || active.includes(row.branch)) &&
      !ignored.has(fullName(row)) &&
      (listed.size === 0 || listed.has(fullName(row))),
  );
}

export interface Tally {
  passed: number;
  total: number;
  reward: number;
}

export function tally(rows: readonly Row[]): Tally {
  const passed = rows.filter(({ status }) => status === "passed").length;
  return { passed, total: rows.length, reward: rows.length === 0 ? 0 : passed / rows.length };
}

/** `programbench submit`, and so the leaderboard, keeps only the last row of each name. */
export function leaderboardTally(rows: readonly Row[]): Tally {
  return tally([...new Map(rows.map((row) => [fullName(row), row])).values()]);
}

/** The file as it would be if each test had been reported under the prefix with which tests.json lists it. */
function withListedPrefixes(instance: Instance, file: EvalFile): EvalFile | null {
  const listed = namesIn(instance.branches, "tests");
  const ran = file.test_results.filter(({ status }) => status !== "not_run");
  const reported = new Set(ran.map(fullName));
  const found = new Set<string>();
  const rows = file.test_results.map((row) => {
    if (listed.has(fullName(row))) return row;
    const other = { ...row, name: row.name.startsWith("eval.") ? row.name.slice(5) : `eval.${row.name}` };
    if (!listed.has(fullName(other)) || reported.has(fullName(other))) return row;
    found.add(fullName(other));
    return other;
  });
  if (found.size === 0) return null;
  return {
    ...file,
    test_results: rows.filter((row) => row.status !== "not_run" || !found.has(fullName(row))),
  };
}

/** Where upstream's number, which stays the reward, is known to be wrong. */
export function miscounts(instance: Instance, file: EvalFile, rule: ScoringOptions["unlistedTests"]): Note[] {
  const counted = countedRows(instance, file, rule);
  const upstream = tally(counted);
  const note = (kind: string, cause: string, corrected: Tally): Note[] => {
    if (corrected.passed === upstream.passed && corrected.total === upstream.total) return [];
    const figures = `The reward is upstream's ${describe(upstream)}. Corrected, it is ${describe(corrected)}.`;
    return [{ kind, message: `${cause} ${figures}` }];
  };
  const renamed = withListedPrefixes(instance, file);
  return [
    ...note(
      "upstream-miscount",
      'The report and tests.json differ in the prefix "eval." of some tests, which upstream then takes for other tests.',
      renamed ? tally(countedRows(instance, renamed, rule)) : upstream,
    ),
    ...note(
      "repeated-tests",
      "Some tests are reported more than once, and the leaderboard keeps only the last result of each.",
      leaderboardTally(counted),
    ),
  ];
}

function describe({ passed, total, reward }: Tally): string {
  return `${passed} of ${total} (${Number(reward.toFixed(4))})`;
}
