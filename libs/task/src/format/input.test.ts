import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ALIAS_BOMB, anySaving, anyText, damaged, SAVINGS } from "#test/savings";
import { places, readFiles } from "../../test/reading.js";
import { parseDockerfile } from "../build/dockerfile.js";
import { expandWord } from "../build/expand.js";
import { readEnvFile } from "../compose/env-file.js";
import { interpolate } from "../compose/interpolate.js";
import { bytes, duration, words } from "../compose/values.js";
import { exactText } from "../files/text.js";
import { readConfig } from "./config.js";
import { canonicalHost } from "../network/hosts.js";
import { Findings } from "../findings/rules.js";
import { resolveVariables } from "../model/variables.js";

const COMPOSE = "environment/docker-compose.yaml";
const SERVICES =
  "services:\n  db: &a\n    image: a\n    mem_limit: 4g\n    environment: [A=1]\n  b: { <<: *a }\n";
const holds = (property, numRuns = 200) => fc.assert(property, { seed: 1, numRuns });

describe("for any input", () => {
  it("text comes back however it was saved, and Latin-1 is refused at its line", () =>
    holds(
      fc.property(fc.array(anyText), anySaving, (lines, save) => {
        const text = lines.join("\n");
        expect(exactText(save(text), 1).replace(/\r\n?/g, "\n")).toBe(text);
        const mixed = Buffer.concat([Buffer.from(`${text}\n`), Buffer.from("é!", "latin1")]);
        expect(() => exactText(mixed, 1)).toThrow(`line ${text.split("\n").length + 1} is not UTF-8`);
      }),
    ));

  it("an instruction is its text without the canary", () =>
    holds(
      fc.asyncProperty(fc.array(anyText), anySaving, async (lines, save) => {
        const text = ["Do", ...lines].join("\n");
        const { task } = await readFiles({ "instruction.md": save(`<!-- canary -->\n\n${text}`) });
        expect(task?.instruction).toBe(text);
      }),
      20,
    ));

  it("a size is the same in task.toml and in a Compose file", () => {
    const unit = fc.constantFrom("G", "g", "GB", " GiB", "Gi", " gb");
    holds(
      fc.property(
        fc.integer({ min: 1, max: 999 }),
        unit,
        fc.constantFrom("memory", "memory_mb"),
        (count, typed, key) => {
          const config = readConfig(`environment.${key} = "${count}${typed}"`, new Findings());
          expect(config?.environment[key]).toBe(count * 1024);
          expect(bytes.parse(`${count}${typed}`)).toBe(count * 1024 ** 3);
        },
      ),
      60,
    );
  });

  it("a Compose time is the sum of its parts, and quoted words come back", () =>
    holds(
      fc.property(fc.nat(99), fc.nat(99), fc.array(anyText), (hours, minutes, list) => {
        expect(duration.parse(`${hours}h${minutes}m1s`)).toBe(hours * 3600 + minutes * 60 + 1);
        expect(words.parse(list.map((word) => JSON.stringify(word)).join(" "))).toEqual(list);
      }),
    ));

  it("an env file gives back its values", () =>
    holds(
      fc.property(
        fc.array(anyText),
        fc.constantFrom("=", " = "),
        fc.constantFrom("\n", " # c\r\n"),
        (values, sign, end) => {
          const text = values.map((value, n) => `V${n}${sign}${JSON.stringify(value)}${end}`).join("");
          const { variables, badLine } = readEnvFile(text, () => () => undefined);
          expect([[...variables.values()], badLine]).toEqual([values, null]);
        },
      ),
    ));

  it("Compose and a Dockerfile fill in a variable alike", () => {
    const name = fc.constantFrom("SET", "EMPTY", "UNSET");
    const sign = fc.constantFrom("-", ":-", "+", ":+");
    const template = fc
      .array(fc.tuple(name, sign), { maxLength: 4 })
      .map((parts) => parts.reduce((inner, [variable, how]) => `a\${${variable}${how}${inner}}.`, "$SET"));
    const known = { SET: "v", EMPTY: "" };
    holds(
      fc.property(template, (text) => {
        expect(interpolate(text, (variable) => known[variable])).toBe(expandWord(text, known, "\\"));
      }),
    );
  });

  it("a damaged Compose file gives a task, or an error with its line", () =>
    holds(
      fc.asyncProperty(damaged(SERVICES), async (text) => {
        const { task, findings } = await readFiles({ [COMPOSE]: text });
        expect(task !== null).toBe(!findings.some(({ severity, line }) => severity === "error" && line));
      }),
      60,
    ));

  it("only a whole value is a template, and its default stands for an unset variable", () =>
    holds(
      fc.property(anyText, fc.option(anyText, { nil: undefined }), (fallback, value) => {
        const template = `\${A:-${fallback}}`;
        expect(resolveVariables({ a: template, b: ` ${template}` }, { A: value })).toEqual({
          a: value ?? fallback,
          b: ` ${template}`,
        });
      }),
    ));

  it("a host has one spelling", () =>
    holds(
      fc.property(fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()), (host) => {
        const canonical = canonicalHost(host);
        expect(canonical).not.toBeNull();
        expect([canonicalHost(` ${host.toUpperCase()} `), canonicalHost(canonical)]).toEqual([
          canonical,
          canonical,
        ]);
      }),
    ));
});

describe("a task", () => {
  it.each(["mark", "crlf", "cr"])(
    "has the same services, and no warning, when saved with %s",
    async (way) => {
      const { task, findings } = await readFiles({ [COMPOSE]: SAVINGS[way](SERVICES) });
      expect([task?.environment.compose?.sideServices, findings]).toEqual([["db", "b"], []]);
    },
  );

  it.each(
    [
      ["task.toml", "[[steps]]\nname = 'a'\n".repeat(501), "invalid-value", "limit of 500 steps"],
      ["environment/.dockerignore", "a\n".repeat(10_001), "file-too-large", "limit of 10,000 lines"],
      ["tests/.harborignore", "a\n".repeat(10_001), "file-too-large", "limit of 10,000 lines"],
      [COMPOSE, ALIAS_BOMB, "compose-invalid", "limit of 20,000"],
      [COMPOSE, "[".repeat(1e6), "compose-invalid", "limit of 32"],
      [COMPOSE, SERVICES.replace("4g", "4096"), "compose-invalid", "Give a unit"],
    ].map(([file, text, rule, words]) => ({ file, text, rule, words })),
  )("is refused for $file: $words", async ({ file, text, rule, words }) => {
    const reading = await readFiles({ [file]: text });
    expect(reading.task).toBeNull();
    expect(reading.findings[0], places(reading).join()).toMatchObject({
      rule,
      message: expect.stringContaining(words),
    });
  });

  it("has a Dockerfile of bounded length and depth", () => {
    expect(parseDockerfile(`FROM a\n${"RUN a\n".repeat(5000)}`).problems).toEqual([
      { line: 5001, message: expect.stringContaining("limit of 5000") },
    ]);
    expect(() => expandWord("${a:-".repeat(1e5), {}, "\\")).toThrow("limit of 32");
  });
});
