import { execFileSync } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { describeWith, harbor, long } from "#test/needs";
import { textOf } from "../findings/encoding.js";
import { Findings } from "../findings/rules.js";
import { readToml } from "./toml.js";

const READS = `
import json, sys, tomllib
def reads(text):
    try: tomllib.loads(text)
    except ValueError: return False
    return True
print(json.dumps([reads(text) for text in json.load(sys.stdin)]))`;

function tomllibReads(texts) {
  const python = join(process.env.BENCHGATE_TEST_HARBOR!, "bin/python");
  const options = { input: JSON.stringify(texts), encoding: "utf8", maxBuffer: 2 ** 26 } as const;
  return JSON.parse(execFileSync(python, ["-X", "utf8", "-c", READS], options));
}

function rulesOf(source) {
  const findings = new Findings();
  readToml(textOf("task.toml", Buffer.from(source), findings) ?? "", findings);
  return findings.list().map(({ rule }) => rule);
}

const oneOf = (words) => fc.constantFrom(...words.split(" "));
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
const date = joined(
  oneOf("2024- 2023- 1900- 2000- 0000- 0004-"),
  oneOf("01- 02- 04- 13-"),
  oneOf("01 29 30 31 00"),
);
const time = joined(oneOf("00: 23: 24:"), oneOf("00 59 60"), oneOf(":00 :59 :60 :00.5 :00.123456789 "));
const scalar = fc.oneof(
  date,
  time,
  joined(date, fc.constantFrom("T", "t", " "), time, oneOf("Z z +01:00 -23:59 +24:00 +01:60 +0100 ")),
  oneOf("1 -0 +1_000 0x1F 0o7 0b1 1.5 1e10 -1.0E-0_1 inf -nan true 9223372036854775808"),
  oneOf(String.raw`"a" 'a\x' "\u00e9\t" "\U0001F600" "\ud800" "\e" "\x41" "\\e" """a"""" '''a''''' ""`),
  fc.constantFrom('"""a\\\n  b"""', "'''\na\n'''"),
);
const key = oneOf(`a b c a.b a.b.c b.a "a" 'b' a."b" 1 1.2 ""`);
const value = fc.oneof(
  { arbitrary: scalar, weight: 4 },
  joined(fc.constant("["), scalar, fc.constantFrom("]", ",]", ", # c\n1]", ", {a = 1}]")),
  joined(
    fc.constant("{"),
    key,
    fc.constant(" = "),
    scalar,
    fc.constantFrom("}", "}", ",}", "\n}", ", a.c = 1}"),
  ),
);
const line = fc.oneof(
  { arbitrary: joined(key, fc.constant(" = "), value, fc.constantFrom("", " # c")), weight: 3 },
  key.map((name) => `[${name}]`),
  key.map((name) => `[[${name}]]`),
);
const slip = fc.constantFrom(...`\r\n\t\f\v\x01\x7f\u00a0\u2028\ufeffé _.,+-:0eEx"'\\#=[]{}`, "", "\r\n");
const document = fc
  .tuple(
    fc.array(line, { minLength: 1, maxLength: 3 }),
    fc.option(fc.tuple(fc.nat(), slip, fc.nat(1)), { freq: 3 }),
  )
  .map(([lines, change]) => {
    const text = `${lines.join("\n")}\n`;
    const at = change ? change[0] % text.length : 0;
    return change ? text.slice(0, at) + change[1] + text.slice(at + change[2]) : text;
  });

describeWith([harbor], "task.toml and Python's tomllib", () => {
  it("warns of what only Python refuses", () => {
    const refused = ["a = 1\rb = 2\n", "a = 2024-02-30", "a = [2023-02-29T00:00:00Z]", "a = 0000-01-01"];
    expect(tomllibReads(refused)).toEqual(refused.map(() => false));
    expect(refused.map(rulesOf)).toEqual(refused.map(() => ["harbor-differs"]));
  });

  it("gives a finding exactly where tomllib refuses the file", () => {
    const texts = fc.sample(document, { seed: 1, numRuns: long ? 100_000 : 5000 });
    const reads = tomllibReads(texts);
    expect(reads.filter(Boolean).length).toBeGreaterThan(texts.length / 10);
    const wrong = texts.filter((text, index) => (rulesOf(text).length === 0) !== reads[index]);
    expect(wrong.sort((a, b) => a.length - b.length).slice(0, 20)).toEqual([]);
  });
});
