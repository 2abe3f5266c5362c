import { describe, expect, it } from "vitest";
import { parseConfig } from "./parse.js";

const parse = (text, folder = "/repo") => parseConfig(Buffer.from(text), "benchgate.yaml", folder);

describe("benchgate.yaml", () => {
  it("may be empty", () => {
    expect(parse("# nothing\n")).toMatchObject({
      tasksDir: "tasks",
      sandbox: "auto",
      gate: { oracleMin: 1, nopMax: 0.5 },
    });
  });

  it("reads the same with a byte-order mark, CRLF or UTF-16", () => {
    const text = "\uFEFFgate:\r\n  nopMax: 0.2\r\n";
    for (const encoding of ["utf8", "utf16le"]) {
      expect(parseConfig(Buffer.from(text, encoding), "f", null)).toEqual(parse("gate: { nopMax: 0.2 }"));
    }
  });

  it.each([
    [
      "sandbox: local\ngate:\n  oraclemin: 1\n",
      "benchgate.yaml:3: gate.oraclemin: unknown key. Did you mean oracleMin?",
    ],
    [
      "images:\n  base:\n    built: x\n",
      "benchgate.yaml:3: images.base.built: unknown key. Did you mean build?",
    ],
    ["\nconcurrency: 0\n", "benchgate.yaml:2: concurrency: Too small"],
    ["a: 1\na: 2\n", "benchgate.yaml:2: not valid YAML"],
    ["- a\n", "benchgate.yaml:1: the file: "],
    ["tasksDir: a/../../b\n", "tasksDir: must lie inside the repository"],
    ["images: { base: { image: a, build: { dockerfile: b } } }", "set build or image, not both"],
  ])("refuses %j with its line", (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  it("takes a root folder relative to the file, but only an absolute one from a commit", () => {
    const text = "images: { base: { root: ../roots/a } }";
    expect(parse(text).images.base.root).toBe("/roots/a");
    expect(() => parse(text, null)).toThrow("Give an absolute path");
  });
});
