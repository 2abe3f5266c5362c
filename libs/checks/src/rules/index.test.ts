import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { FORMAT_RULES, readTask } from "@benchgate/task";
import { describe, expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { createChecks } from "../../test/lint.js";

const checks = await createChecks();

/** Each problem as `rule file:line message`. */
async function lint(dir) {
  const reading = await readTask(dir);
  const context = {
    images: { base: {}, other: {}, "benchgate-test-debian": {} },
    otherTasks: async () => [],
  };
  const lists = checks.map(async ({ name, run }) =>
    (await run(reading, context)).map(({ file, line = "", message }) => `${name} ${file}:${line} ${message}`),
  );
  return (await Promise.all(lists)).flat();
}

const building = (body, files = {}) => ({ "environment/Dockerfile": `FROM base\n${body}\n`, ...files });

describe("the list of rules", () => {
  it("has one registered check for each file", () => {
    const files = readdirSync(import.meta.dirname).filter((file) => !/^index\.|\.test\.ts$/.test(file));
    expect(checks.map(({ name }) => `${name}.ts`).sort()).toEqual(files.sort());
  });

  it("has a row in the manual for each rule, with its severity", () => {
    const manual = readFileSync(
      join(import.meta.dirname, "../../../../docs/reference/rules.md"),
      "utf8",
    ).split("## Harbor")[0];
    const rows = [...manual.matchAll(/^\| `([\w-]+)` +\| (error|warning) /gm)].map(([, name, severity]) => [
      name,
      severity,
    ]);
    const severities = Object.fromEntries(checks.map(({ name, severity }) => [name, severity]));
    expect(Object.fromEntries(rows)).toMatchObject({ ...FORMAT_RULES, ...severities });
  });
});

describe("the checks", () => {
  it.each([
    [{ "environment/Dockerfile": "RUN true" }, /^dockerfile-syntax environment\/Dockerfile: .*no FROM/],
    [building("CPY a b"), /^dockerfile-syntax environment\/Dockerfile:2 .*COPY/],
    [
      building("COPY data/a.csv /a"),
      /^copy-missing environment\/Dockerfile:2 .*environment\/data\/a.csv is missing/,
    ],
    [
      building("ADD a /a", { "environment/a": "", "environment/.dockerignore": "a" }),
      /^copy-missing .*leaves it out/,
    ],
    [building("COPY ../tests /tests"), /^copy-missing .*must not see it/],
    [building("COPY a /a", { "task.toml": "[" }), /^copy-missing /],
    [building("COPY *.csv /a/"), /^copy-no-match environment\/Dockerfile:2 /],
    [{ "tests/test.sh": "#!/bin/bash\r\ntrue\r\n" }, /^script-crlf tests\/test.sh:1 /],
    [{ "solution/solve.sh": "#!/bin/bash\rtrue\r" }, /^script-crlf solution\/solve.sh:1 /],
    [{ "tests/test.sh": Buffer.from("\uFEFF#!/bin/sh\r\n", "utf16le") }, /^script-utf16 tests\/test.sh:1 /],
    [{ "tests/test.sh": "\uFEFF#!/bin/sh\n" }, /^script-bom tests\/test.sh:1 /],
    [{ "tests/test.sh": "#!/bin/bash\n# note\r\n" }, /^shell-crlf tests\/test.sh:2 /],
    [{ "environment/setup.sh": "true\r\n" }, /^shell-crlf environment\/setup.sh:1 /],
    [{ "tests/bin/run": "#!/usr/bin/env bash\r\n" }, /^shell-crlf tests\/bin\/run:1 /],
  ])("find planted fault %# and nothing else", async (changes, expected) => {
    expect(await lint(tempFolder(taskFiles(changes)))).toEqual([expect.stringMatching(expected)]);
  });

  it.each([
    [{}],
    [building("COPY . $HOME/a /a/\nCOPY --from=other /b /b\nADD https://example.com/c /c")],
    [building("COPY d /d", { "environment/d/keep": "", "environment/.dockerignore": "*\n!d/keep" })],
    [building("COPY gone /a", { "task.toml": '[environment]\ndocker_image = "base"' })],
    [{ "environment/a.csv": "a\r\n", "tests/a.py": "pass\r\n", "environment/Dockerfile": "FROM base\r\n" }],
    [{ environment: null, tests: null, solution: null }],
  ])("have nothing to say of sound or already reported case %#", async (changes) => {
    expect(await lint(tempFolder(taskFiles(changes)))).toEqual([]);
  });

  it("read nothing through a link that leaves the task", async () => {
    const outside = tempFolder({ Dockerfile: "SECRET\r\n", "test.sh": "SECRET\r\n" });
    const dir = tempFolder(taskFiles({ environment: null, tests: null }));
    for (const folder of ["environment", "tests"]) symlinkSync(outside, join(dir, folder));
    expect(await lint(dir)).toEqual([]);
  });
});
