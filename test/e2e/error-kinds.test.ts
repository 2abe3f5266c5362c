import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { projectRoot } from "#test/cli";
import { ERROR_KINDS } from "../../libs/task/src/error-kinds.js";

const sources = ["apps", "libs"]
  .map((top) => join(projectRoot, top))
  .flatMap((top) => readdirSync(top, { recursive: true, encoding: "utf8" }).map((file) => join(top, file)))
  .filter(
    (file) => /\/(apps|libs)\/[^/]+\/src\/.*\.ts$/.test(file) && !/(\.test|error-kinds)\.ts$/.test(file),
  )
  .map((file) => readFileSync(file, "utf8"))
  .join("\n");

/** An error whose owner and kind are both written out. Others get their kind through a helper. */
const RAISED = [
  /\b(?<owner>task|infrastructure|usage)Error\(\s*"(?<kind>[a-z-]+)"/g,
  /\bkind: "(?<kind>[a-z-]+)",\s*owner: "(?<owner>\w+)"/g,
  /\bowner: "(?<owner>\w+)",\s*kind: "(?<kind>[a-z-]+)"/g,
];

const listed = Object.values(ERROR_KINDS).flatMap(({ owner, meanings }) =>
  Object.keys(meanings).map((kind) => ({ owner, kind })),
);

it("lists every kind of error that the code raises, under its owner", () => {
  const raised = RAISED.flatMap((pattern) => [...sources.matchAll(pattern)].map(({ groups }) => groups!));
  expect(raised.length).toBeGreaterThan(100);
  const missing = raised.filter(
    (it) => !listed.some(({ owner, kind }) => owner === it.owner && kind === it.kind),
  );
  expect([...new Set(missing.map(({ owner, kind }) => `${owner} ${kind}`))]).toEqual([]);
});

it("lists no kind that the code does not name, and none twice under one owner", () => {
  expect(listed.filter(({ kind }) => !sources.includes(`"${kind}"`))).toEqual([]);
  expect(new Set(listed.map(({ owner, kind }) => `${owner} ${kind}`)).size).toBe(listed.length);
});

it("keeps the table out of the program", () => {
  expect(sources).not.toContain("error-kinds.js");
});
