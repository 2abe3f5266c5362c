import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { anySaving, anyText, damaged } from "#test/savings";
import { submissionsIn } from "./humaneval/samples.js";
import { readEvalFile } from "./programbench/scoring/eval-file.js";

const holds = (property) => fc.assert(property, { seed: 1, numRuns: 40 });
const fileOf = (content) => join(tempFolder({ file: content }), "file");

it("gives back HumanEval's samples in their order, however they were saved", () => {
  const completion = fc.array(anyText).map((lines) => lines.join("\r\n"));
  const samples = fc.array(fc.record({ task_id: fc.constantFrom("a", "b"), completion }), { minLength: 1 });
  return holds(
    fc.asyncProperty(samples, anySaving, async (list, save) => {
      const file = fileOf(save(list.map((sample) => `${JSON.stringify(sample)}\n`).join("")));
      const read = (await submissionsIn(file, ["a", "b"], tempFolder())).map(({ instance, path }) => ({
        task_id: instance,
        completion: readFileSync(join(path, readdirSync(path)[0]), "utf8"),
      }));
      expect(read).toEqual(list);
    }),
  );
});

it("gives back the rows of ProgramBench's result file, however it was saved", () => {
  const status = fc.constantFrom("passed", "failure", "not_run");
  const rows = fc.array(fc.record({ name: anyText, branch: anyText, status, extra: fc.constant({}) }));
  return holds(
    fc.asyncProperty(rows, anySaving, async (list, save) => {
      const file = fileOf(save(JSON.stringify({ test_results: list }, null, 2)));
      expect((await readEvalFile(file)).test_results).toEqual(list);
    }),
  );
});

it("never reads a pass into a damaged result file, and refuses one by name", async () => {
  const text = JSON.stringify({ test_results: [{ name: "a", status: "failure", extra: {} }] });
  // Random damage seldom leaves a file that loads.
  const examples = [
    text.replace('"a"', '"passed"'),
    text.replace('"status"', '"status":"passed","status"'),
    text.replace('"status":"failure",', ""),
    text.replace("failure", "Passed"),
    text.replace("failure", ""),
  ].map((content): [string] => [content]);
  let loaded = 0;
  const property = fc.asyncProperty(damaged(text), async (content) => {
    const file = fileOf(content);
    await readEvalFile(file).then(
      ({ test_results }) => {
        loaded++;
        expect(test_results.filter(({ status }) => status === "passed")).toEqual([]);
      },
      (error) => expect(error).toMatchObject({ owner: "usage", message: expect.stringContaining(file) }),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 45, examples });
  expect(loaded).toBeGreaterThan(0);
});
