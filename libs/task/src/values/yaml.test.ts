import fc from "fast-check";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { ALIAS_BOMB, anyText, damaged } from "#test/savings";
import { parseJson } from "./json.js";
import { plainOf, readYaml } from "./yaml.js";
import { YamlFault } from "./yaml-fault.js";

const read = (text, limits = {}) => plainOf(readYaml(text, { depth: 32, values: 200_000, ...limits }));
const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

it("reads what the library reads, with its aliases and merges", () => {
  const table = fc.dictionary(anyText, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const property = fc.property(table, table, (shared, own) => {
    const text = `${stringify({ a: shared, b: [shared, own, shared] })}c: &c { x: 1, y: 2 }\nd: { <<: *c, y: 3 }\n`;
    expect(read(text)).toEqual(parse(text, { merge: true }));
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

it("agrees with the library on any damaged file, and names a line of it", () => {
  const property = fc.property(damaged("a: &a { b: [1, 2] }\nc:\n  - *a\n  - 'd'\ne: |\n  f\n"), (text) => {
    let ours;
    try {
      ours = read(text);
    } catch (error) {
      expect(error).toBeInstanceOf(YamlFault);
      expect(error.line).toBeLessThanOrEqual(text.split("\n").length);
      expect(() => JSON.stringify(parse(text, { merge: true, logLevel: "error" }))).toThrow();
      return;
    }
    expect(ours).toEqual(parse(text, { merge: true, logLevel: "error" }));
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

// At these sizes, quadratic work or deep recursion ends in the test's time limit or in another error.
it.each([
  ["brackets", "[".repeat(1e6), "deeper than the limit of 32"],
  ["dashes", "- ".repeat(5e5), "deeper than the limit of 32"],
  ["one level too many", nested(33), "deeper than the limit of 32"],
  ["depth by aliases", `- &a ${nested(20)}\n- ${nested(20).replace("[]", "*a")}`, "limit of 32"],
  ["an alias bomb", ALIAS_BOMB, "over the limit of 200,000"],
  ["a fence", "```yaml\na: 1\n```", "Markdown fence"],
  ["a no-break space", "a:\n  b:\u00a0c", "no-break space"],
  ["two documents", "a: 1\n---\na: 2", "second document"],
])("refuses %s by name", (_, text, words) => {
  expect(() => read(text)).toThrow(words);
});

it("takes all that is within its limits", () => {
  expect(read(nested(32))).toEqual(JSON.parse(nested(32)));
  const keys = Array.from({ length: 20_000 }, (_, n) => `k${n}: *a\n`).join("");
  expect(read(`a: &a 7\n${keys}`).k19999).toBe(7);
});

it("reads JSON as JSON.parse does, up to its depth, and names a broken line", () => {
  const property = fc.property(fc.jsonValue(), (value) => {
    const text = JSON.stringify(value, null, 1);
    expect(parseJson(`${text}\r\n`)).toEqual(JSON.parse(text));
    expect(() => parseJson(`{"a": ${text},\n}`)).toThrow(`line ${text.split("\n").length + 1} is not JSON`);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
  expect(() => parseJson("{}\n{}")).toThrow(/^line 2 is not JSON: [^\n]*after JSON$/);
  expect(() => parseJson("\u00a0{}")).toThrow(/^it is not JSON: .*\\u\{a0\}.*no-break/);
  expect(parseJson(nested(200))).toHaveLength(1);
  for (const depth of [201, 200_000]) expect(() => parseJson(nested(depth))).toThrow("limit of 200");
});
