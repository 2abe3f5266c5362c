import type { Evaluation } from "@benchgate/registry";
import { REWARD_ROUNDING, type Comparison, type Failure } from "@benchgate/task";

type Judgement = Omit<Comparison, "instance" | "submission">;

/** Compares the two sides test by test. Equal totals alone are not agreement, and nor are two empty results. */
export function compare(
  ours: Evaluation | Failure,
  upstream: Evaluation | { aborted: string } | null,
): Judgement {
  const judgement = {
    ours: sideOf(ours),
    upstream: upstream && sideOf(upstream),
    differences: [],
    upstreamAborted: upstream && "aborted" in upstream ? upstream.aborted : null,
    error: "owner" in ours ? ours : null,
  };
  if (upstream === null || ("owner" in ours && ours.owner !== "task"))
    return { ...judgement, outcome: "error" };
  if ("aborted" in upstream) return { ...judgement, outcome: "upstream-aborted" };
  if (upstream.tests.length === 0 || judgement.ours?.total === 0) {
    const message = `${upstream.tests.length === 0 ? "Upstream" : "Our side"} counted no test, so there is nothing to compare. Is the test list missing?`;
    return { ...judgement, outcome: "error", error: { kind: "no-tests", owner: "task", message } };
  }
  if ("owner" in ours) return { ...judgement, outcome: "differ" };

  const [mine, theirs] = [statusesOf(ours), statusesOf(upstream)];
  const differences = [...new Set([...theirs.keys(), ...mine.keys()])]
    .map((test) => ({ test, ours: mine.get(test) ?? [], upstream: theirs.get(test) ?? [] }))
    .filter((test) => test.ours.join() !== test.upstream.join());
  const agree = differences.length === 0 && Math.abs(ours.reward - upstream.reward) <= REWARD_ROUNDING;
  return { ...judgement, differences, outcome: agree ? "agree" : "differ" };
}

function sideOf(side: Evaluation | object): Comparison["ours"] {
  if (!("tests" in side)) return null;
  return {
    reward: side.reward,
    passed: side.tests.filter(({ status }) => status === "passed").length,
    total: side.tests.length,
  };
}

/** Sorted, since tests that run side by side report in any order. */
function statusesOf({ tests }: Evaluation): Map<string, string[]> {
  const statuses = new Map<string, string[]>();
  for (const { name, status } of tests) statuses.set(name, [...(statuses.get(name) ?? []), status].sort());
  return statuses;
}
