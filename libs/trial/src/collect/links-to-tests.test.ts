import { expect, it } from "vitest";
import { withoutLinksToTests } from "./links-to-tests.js";

it.each([
  [{ a: "/tests/expected" }, ["a"]],
  [{ a: "../../tests" }, ["a"]],
  [{ a: "/logs/verifier/reward.txt" }, ["a"]],
  [{ top: "/", a: "top/tests/expected" }, ["a"]],
  [{ a: "b/expected", b: "//tests/." }, ["a", "b"]],
  [{ a: "/proc/self/root/tests/expected" }, ["a"]],
  [
    { a: "../tests/data", b: "/usr/bin/python3", c: "/tests-of-mine", d: "/proc/self/fd/1", loop: "loop" },
    [],
  ],
])("of the links %o in /app/out, removes %o", (links, names) => {
  const entries = [
    { type: "folder", path: "" },
    ...Object.entries(links).map(([path, linkTarget]) => ({ type: "link", path, linkTarget })),
  ];
  const { uploads, removed } = withoutLinksToTests([
    { kind: "folder", target: "/app/out", exact: { entries } },
  ]);
  expect(removed).toEqual(names.map((name) => `/app/out/${name}`));
  expect(uploads[0].exact.entries).toEqual(entries.filter(({ path }) => !names.includes(path)));
});
