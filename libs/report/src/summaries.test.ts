import { describe, expect, it } from "vitest";
import { summarize } from "@benchgate/task";
import { aGate, aTrial } from "#test/results";
import { agentRows } from "./html/data/trials.js";
import { gateToMarkdown } from "./markdown/gate.js";
import { meanLines } from "./summaries.js";
import { runToText } from "./terminal/run.js";

const lost = { status: "error", reward: null, error: { kind: "k", owner: "infrastructure", message: "" } };
const of = (agent, rewards) =>
  rewards.map((reward, n) => aTrial({ ...(reward === null ? lost : { reward }), agent, taskPath: `t${n}` }));

describe("agents that scored different tasks", () => {
  // By their own means, "partial" is ahead: 0.5 against 0.375.
  const trials = [...of("partial", [1, 0, null, null]), ...of("whole", [1, 0.5, 0, 0])];
  const ranking = /On the 2 tasks that every agent scored:\nwhole: 0\.75\npartial: 0\.5\n/;

  it("are ranked on the tasks that all scored, in the terminal and in Markdown", () => {
    const job = { jobDir: "j", trials, summaries: summarize(trials), headlines: [] };
    const task = { path: "t", change: "added", renamedFrom: null, changedBaseImages: [], verdict: "pass" };
    const gate = aGate({ tasks: [{ ...task, error: null, findings: [], waived: [], audit: null, trials }] });
    expect(runToText(job, { color: false })).toMatch(ranking);
    expect(gateToMarkdown(gate)).toMatch(ranking);
  });

  it("are drawn by those tasks in the report, whichever the oracle scored", () => {
    const rows = agentRows([...trials, ...of("oracle", [null, 1, 1, 1])]);
    expect(rows.map(({ agent, mean, remarks }) => [agent, mean, remarks[1]])).toEqual([
      ["oracle", 1, undefined],
      ["partial", 0.5, "on its own 2 tasks: 0.5"],
      ["whole", 0.75, "on its own 4 tasks: 0.375"],
    ]);
  });

  it("are not ranked if they share no task, and need no ranking if they share all", () => {
    expect(meanLines(summarize([...of("a", [1, null]), ...of("b", [null, 0])])).at(-1)).toContain(
      "cannot be",
    );
    expect(agentRows([...of("a", [1, null]), ...of("b", [null, 0])])[0]).toMatchObject({
      mean: 1,
      remarks: [expect.stringContaining("not comparable")],
    });
    expect(meanLines(summarize([...of("a", [1, 0]), ...of("b", [0, 0])]))).toHaveLength(2);
  });
});
