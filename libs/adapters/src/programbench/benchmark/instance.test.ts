import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { imageOf, metadataOf, parseInstance, readInstanceOfTask } from "./instance.js";

const YAML = "repository: acme/wc\ncommit: 1a2b3c4\nlanguage: c\n";
const parse = (json, yaml = YAML, id = "acme__wc.1a2b3c4") =>
  parseInstance(id, { path: "task.yaml", text: yaml }, { path: "tests.json", text: json });

describe("a ProgramBench instance", () => {
  it("keeps its branches in the file's order, also those whose names are numbers", async () => {
    const json = String.raw`{"branches": {"b": {}, "20": {"tests": ["t[\"1\": 2]"]}, "123456789012": {}, "3": {}}}`;
    const { branches } = await parse(json);
    expect(branches.map(({ name }) => name)).toEqual(["b", "20", "123456789012", "3"]);
    expect(branches[1].tests).toEqual(['t["1": 2]']);
  });

  it("reads the same from a converted task", async () => {
    const json = '{"branches": {"a": {"ignored": 1, "tests": ["x"], "ignored_tests": [{"name": "x"}]}}}';
    const instance = await parse(json, `${YAML}difficulty: hard\neval_clean_hashes: [${"ab".repeat(32)}]`);
    expect(instance.branches).toEqual([{ name: "a", ignored: true, tests: ["x"], ignoredTests: ["x"] }]);
    const dir = tempFolder({ "tests/tests.json": json });
    expect(await readInstanceOfTask({ dir, metadata: { programbench: metadataOf(instance) } })).toEqual(
      instance,
    );
  });

  it("names its image as upstream does", () => {
    expect(imageOf("a__b__c.1")).toBe("programbench/a_1776_b_1776_c.1:task_cleanroom_v6");
  });

  it.each([
    ["broken JSON", ["{"], /tests\.json/],
    [
      "a test that is no name",
      ['{"branches": {"a": {"tests": [1]}}}'],
      /branches: a: tests: expected a list/,
    ],
    ["a branch that is a path", ['{"branches": {"../a": {}}}'], /tests\.json: branches: \.\.\/a/],
    ["an id that is a path", ["{}", YAML, "../a"], /instance_id/],
    ["a hash that is none", ["{}", `${YAML}eval_clean_hashes: [".*"]`], /task\.yaml.*SHA-256/],
    ["no commit", ["{}", "repository: a/b\nlanguage: c"], /task\.yaml: commit/],
  ])("is refused with %s", async (_, input, message) => {
    await expect(parse(...input)).rejects.toThrow(message);
  });
});
