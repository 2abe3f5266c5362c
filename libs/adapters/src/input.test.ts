import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { readTask } from "@benchgate/task";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { ALIAS_BOMB, anySaving, anyText } from "#test/savings";
import { readText } from "./humaneval/json-lines.js";
import { parseProblems } from "./humaneval/problems.js";
import { check as programbenchCheck } from "./programbench/index.js";
import { readInstance } from "./programbench/benchmark/instance.js";
import { countedRows, leaderboardTally, tally } from "./programbench/scoring/counting.js";

const holds = (property, numRuns = 40) => fc.assert(property, { seed: 1, numRuns });
const facts = (commit) => `repository: a/b\ncommit: ${commit}\nlanguage: c\n`;
const instanceOf = (files) =>
  readInstance(tempFolder({ "task.yaml": facts("a"), "tests.json": "{}", ...files }), "a");
const problemsOf = async (content) => parseProblems(await readText(join(tempFolder({ p: content }), "p")));

describe("ProgramBench's files", () => {
  it("give back any commit, branches and tests, however they were saved", () => {
    const commit = fc.stringMatching(/^[0-3e]{7}$/);
    const branches = fc.uniqueArray(
      fc.record({ name: fc.stringMatching(/^[1-3a]{1,3}$/), tests: fc.array(anyText) }),
      { selector: ({ name }) => name },
    );
    const property = fc.asyncProperty(commit, branches, anySaving, async (hash, list, save) => {
      const entries = list.map(({ name, tests }) => `"${name}": ${JSON.stringify({ tests })}`);
      const json = `{"branches": {\n${entries.join(",\n")}}}\n`;
      const instance = await instanceOf({ "task.yaml": save(facts(hash)), "tests.json": save(json) });
      expect(instance).toMatchObject({ commit: hash, branches: list });
    });
    return holds(property);
  });

  it.each([
    [{ "task.yaml": ALIAS_BOMB }, /task.yaml:\d+: .*limit of 20,000/],
    [{ "tests.json": Buffer.from('{"a":\n"é"}', "latin1") }, /tests.json: line 2 is not UTF-8/],
    [{ "tests.json": '{"branches": {"a": {"ignored": "false"}}}' }, /write false without quotes/],
  ])("are refused with the cause, case %#", async (files, message) => {
    await expect(instanceOf(files)).rejects.toThrow(message);
  });

  const TOML = 'metadata.benchgate.verifier = "programbench"\n';
  const TABLE =
    '[metadata.programbench]\ninstance_id = "a"\nrepository = "a/b"\ncommit = "a"\nlanguage = "c"\n';
  it.each([
    [TOML + TABLE, '{"branches": {"a": {}}}', []],
    ["", "{", []],
    [
      TOML + TABLE,
      '{\n"branches": {,',
      [/^tests\/tests.json Cannot read tests\/tests.json: line 2 is not JSON/],
    ],
    [TOML + TABLE, null, [/tests.json: it is missing/]],
    [TOML + TABLE, '{"branches": {"a": {"ignored": true}}}', [/leaves no test to count/]],
    [TOML, "{}", [/^task.toml Cannot read \[metadata.programbench\] in task.toml/]],
  ])("are checked in a converted task, case %#", async (toml, json, expected) => {
    const reading = await readTask(tempFolder(taskFiles({ "task.toml": toml, "tests/tests.json": json })));
    const problems = await (await programbenchCheck.create({})).run(reading, {});
    expect(problems.map(({ file, message }) => `${file} ${message}`)).toEqual(
      expected.map((it) => expect.stringMatching(it)),
    );
  });
});

it("ProgramBench's score is the share that passed, of the tests and branches that are not ignored", () => {
  const status = fc.constantFrom("passed", "skipped", "failure", "error", "not_run");
  const test = fc.record({ status, ignored: fc.boolean(), listed: fc.boolean() });
  const plan = fc.array(fc.record({ ignored: fc.boolean(), tests: fc.array(test) }), { maxLength: 4 });
  const property = fc.property(plan, fc.constantFrom("count", "drop"), (branches, rule) => {
    // Each branch has the same names, so that one's lists must not reach another.
    const names = (tests, key) => tests.flatMap((it, n) => (it[key] ? `t${n}` : []));
    const instance = {
      branches: branches.map(({ ignored, tests }, n) => ({
        name: `b${n}`,
        ignored,
        tests: names(tests, "listed"),
        ignoredTests: names(tests, "ignored"),
      })),
    };
    const file = {
      test_branches: instance.branches.map(({ name }) => name),
      test_results: branches.flatMap(({ tests }, b) =>
        tests.map((it, n) => ({ branch: `b${b}`, name: `t${n}`, status: it.status })),
      ),
    };
    const active = branches.flatMap(({ ignored, tests }) => (ignored ? [] : tests));
    const drops = rule === "drop" && active.some(({ listed }) => listed);
    const counted = active.filter(({ ignored, listed }) => !ignored && (listed || !drops));
    const passed = counted.filter((it) => it.status === "passed").length;
    const expected = { passed, total: counted.length, reward: passed / (counted.length || 1) };

    const rows = countedRows(instance, file, rule);
    expect(tally(rows)).toEqual(expected);
    expect(leaderboardTally([...rows.map((row) => ({ ...row, status: "passed" })), ...rows])).toEqual(
      expected,
    );
  });
  holds(property, 300);
});

describe("HumanEval's file", () => {
  it("gives the same problems and version, however it was saved or packed", () => {
    const pack = fc.constantFrom((bytes) => bytes, gzipSync);
    const property = fc.asyncProperty(
      fc.array(anyText, { minLength: 1 }),
      anySaving,
      pack,
      async (texts, save, packed) => {
        const problems = texts.map((text, n) => ({
          task_id: `H/${n}`,
          prompt: `${text}\r\n`,
          entry_point: "f",
          canonical_solution: text,
          test: "",
        }));
        const text = problems.map((problem) => `${JSON.stringify(problem)}\n`).join("");
        const read = await problemsOf(packed(save(text)));
        expect(read.ids.map((id) => read.get(id))).toEqual(problems);
        expect(read.version).toBe((await problemsOf(text)).version);
      },
    );
    return holds(property);
  });

  it.each([
    ["a list", () => '[\n{"task_id": "a"}]', "starts a JSON list"],
    ["Latin-1", () => Buffer.from('{"task_id": "é"}', "latin1"), "line 1 is not UTF-8"],
    ["depth", () => "[".repeat(1e5) + "]".repeat(1e5), "limit of 200"],
    ["lines", () => "1\n".repeat(1_000_001), "limit of 1,000,000 lines"],
    [
      "a gzip bomb",
      () => Buffer.concat(Array(257).fill(gzipSync(Buffer.alloc(1024 ** 2)))),
      "limit of 256 MiB",
    ],
  ])("is refused for %s", async (_, content, words) => {
    await expect(problemsOf(content())).rejects.toThrow(words);
  });
});
