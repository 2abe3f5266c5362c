import { groupBy, REWARD_ROUNDING, type Results, type Trial } from "@benchgate/task";
import { agentLabel } from "../../words.js";
import type { Cell, Change, JobComparison } from "../page/page-data.js";
import { meanOf, toCell } from "./cells.js";

const CHANGES: readonly Change[] = ["worse", "better", "unmatched", "same"];

export function compareJobs(after: Results, before: Results): JobComparison {
  const key = taskKey(after.trials, before.trials);
  const pairs = pairAgents(after.trials, before.trials).map(({ agent, ours, theirs }) => {
    const [now, then] = [groupBy(ours, (trial) => trial[key]), groupBy(theirs, (trial) => trial[key])];
    const rows = [...new Set([...now.keys(), ...then.keys()])].map((task) => {
      const [a = null, b = null] = [then.get(task), now.get(task)].map((trials) => trials && toCell(trials));
      return { task, agent, before: a, after: b, change: changeOf(a, b) };
    });
    return { agent, rows };
  });
  return {
    other: before.name,
    pairs: pairs.map(({ agent, rows }) => {
      const both = rows.filter(({ change }) => change !== "unmatched");
      const mean = (side: "before" | "after"): number | null =>
        meanOf(both.flatMap((row) => row[side]?.mean ?? []));
      return { agent, tasks: both.length, before: mean("before"), after: mean("after") };
    }),
    rows: pairs
      .flatMap(({ rows }) => rows)
      .sort((a, b) => CHANGES.indexOf(a.change) - CHANGES.indexOf(b.change)),
  };
}

function changeOf(before: Cell | null, after: Cell | null): Change {
  const [then = null, now = null] = [before?.mean, after?.mean];
  if (then === null || now === null) return "unmatched";
  if (Math.abs(now - then) <= REWARD_ROUNDING) return "same";
  return now > then ? "better" : "worse";
}

/** Jobs that were started in different folders share no path. Names then serve, unless one repeats. */
function taskKey(ours: readonly Trial[], theirs: readonly Trial[]): "taskPath" | "task" {
  const distinct = (trials: readonly Trial[], key: "taskPath" | "task"): Set<string> =>
    new Set(trials.map((trial) => trial[key]));
  const paths = distinct(ours, "taskPath");
  const unique = [ours, theirs].every((it) => distinct(it, "task").size === distinct(it, "taskPath").size);
  return unique && !theirs.some(({ taskPath }) => paths.has(taskPath)) ? "task" : "taskPath";
}

/** An agent meets itself. If that leaves one on each side, as when a model is swapped, those two meet. */
function pairAgents(
  after: readonly Trial[],
  before: readonly Trial[],
): { agent: string; ours: Trial[]; theirs: Trial[] }[] {
  const [now, then] = [groupBy(after, agentLabel), groupBy(before, agentLabel)];
  const added = [...now.keys()].filter((label) => !then.has(label));
  const gone = [...then.keys()].filter((label) => !now.has(label));
  const swapped = added.length === 1 && gone.length === 1;
  return [...now.keys(), ...(swapped ? [] : gone)].map((label) => {
    const old = swapped && label === added[0] ? (gone[0] ?? label) : label;
    const agent = old === label ? label : `${old} → ${label}`;
    return { agent, ours: now.get(label) ?? [], theirs: then.get(old) ?? [] };
  });
}
