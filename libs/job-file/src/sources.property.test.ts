import fc from "fast-check";
import { expect, it } from "vitest";
import { findInRegistry } from "./datasets/registry.js";
import { parseRepo } from "./datasets/repo.js";
import { parseSetting } from "./yaml/parse.js";

const holds = (property) => fc.assert(property, { seed: 1, numRuns: 200 });
const word = fc.stringMatching(/^[a-z][a-z\d-]{0,6}$/);

it("a setting gives back any JSON value", () =>
  holds(
    fc.property(word, fc.jsonValue({ maxDepth: 2 }), (key, value) => {
      const text = JSON.stringify(value);
      expect(parseSetting(` ${key} =${text}`)).toEqual([key, JSON.parse(text)]);
    }),
  ));

it("a repo gives back its URL and ref", () => {
  const host = fc.constantFrom("https://git.test/", "ssh://git@git.test/", "git@git.test:", "/srv/");
  holds(
    fc.property(host, word, word, fc.option(word), (start, org, name, ref) => {
      const url = `${start}${org}/${name}`;
      expect(parseRepo(ref ? `${url}@${ref}` : url)).toEqual({ url, ref: ref ?? "HEAD" });
    }),
  );
});

it("a registry gives its highest version, in any order", () =>
  holds(
    fc.property(fc.array(fc.tuple(fc.nat(12), fc.nat(12)), { minLength: 1 }), (versions) => {
      const text = JSON.stringify(versions.map((it) => ({ name: "d", version: it.join("."), tasks: [] })));
      const [highest] = versions.toSorted((a, b) => b[0] - a[0] || b[1] - a[1]);
      expect(findInRegistry(text, "f", "d").version).toBe(highest.join("."));
    }),
  ));
