import { describe, expect, it } from "vitest";
import { readConfig } from "./config.js";
import { Findings } from "../findings/rules.js";
import { Places } from "./key-places.js";

const keys = (count) => Array.from({ length: count }, (_, index) => `k${index} = 1\n`).join("");

describe("Places", () => {
  it("gives a key's line, or else that of the nearest table", () => {
    const places = new Places("[[a]]\nb = 3.10\n[[a]]\nb = [\n  { c = 1 },\n]\n");
    const paths = [["a", 0, "b"], ["a", 1, "b", 0, "c"], ["a", 1, "none"], ["none"]];
    expect(paths.map((path) => places.lineOf(path))).toEqual([2, 5, 3, undefined]);
    expect([places.typedAt(["a", 0, "b"]), places.typedAt(["a", 0, "b", "c"])]).toEqual(["3.10", undefined]);
  });

  it("answers for many keys under a table with a very long name", () => {
    const name = "t".repeat(500_000);
    expect(new Places(`[${name}]\n${keys(40_000)}`).lineOf([name, "k39999"])).toBe(40_001);
  });
});

describe("a task.toml of many unknown keys", () => {
  it("gives 50 findings, and a last one that counts the rest", () => {
    const findings = new Findings();
    readConfig(keys(300), findings);
    expect(findings.list()).toHaveLength(51);
    expect(findings.list().at(-1)).toMatchObject({
      rule: "unknown-key",
      message: "250 more like these are not shown.",
    });
  });
});

it("names every line of TOML 1.1, and every date that the calendar lacks", () => {
  const findings = new Findings();
  const lines = ['a = "\\e"', "b = 1", "c = { d = 1, }", "e = 2023-02-30", "f = 10:30", "g = 0000-01-01"];
  readConfig(`[metadata]\n${lines.join("\n")}\n`, findings);
  expect(findings.list().map(({ line, message }) => [line, message.includes("TOML 1.1")])).toEqual([
    [2, true],
    [4, true],
    [5, false],
    [6, true],
    [7, false],
  ]);
});
