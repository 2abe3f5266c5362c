import fc from "fast-check";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { anySaving, anyText, damaged } from "#test/savings";
import { readFolder } from "./read-folder.js";

const resultOf = (name, reward, agent = {}) =>
  JSON.stringify(
    {
      id: "1",
      trial_name: "t",
      task_name: "t",
      task_id: {},
      config: { agent },
      agent_info: { name, version: "1" },
      verifier_result: { rewards: { reward } },
    },
    null,
    1,
  );
const trialsOf = async (content) =>
  (await readFolder(tempFolder({ "result.json": '{"n_total_trials": 1}', "t/result.json": content }))).results
    .trials;

it("gives a Harbor trial's agent and reward, however its file was saved", () => {
  const property = fc.asyncProperty(anyText, fc.nat(100), anySaving, async (agent, percent, save) => {
    const reward = percent / 100;
    expect(await trialsOf(save(resultOf(agent, reward)))).toMatchObject([
      { agent, reward, status: "scored" },
    ]);
  });
  return fc.assert(property, { seed: 1, numRuns: 40 });
});

it("reads a damaged result, or refuses it by name", async () => {
  const outcomes = new Set();
  for (const text of fc.sample(damaged(resultOf("a", 1)), { seed: 1, numRuns: 100 }))
    outcomes.add(
      await trialsOf(text).then(
        ({ length }) => length,
        ({ kind, message }) => message.includes("t/result.json") && kind,
      ),
    );
  expect(outcomes).toEqual(new Set([1, "bad-result"]));
});

it("refuses a result that is nested too deep", async () => {
  const text = resultOf("a", 1, { kwargs: "@" }).replace('"@"', "[".repeat(1e5) + "]".repeat(1e5));
  await expect(trialsOf(text)).rejects.toThrow("limit of 200");
});
