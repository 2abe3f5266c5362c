import { defineAgent, PLUGIN_API_VERSION, Registry } from "@benchgate/registry";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { ALIAS_BOMB, anySaving, anyText, damaged } from "#test/savings";
import { parseJobFile } from "./job/parse.js";
import { settle } from "./config/settle.js";
import { readSettings } from "./yaml/load.js";
import { parseConfig } from "./config/parse.js";

const config = (text) => parseConfig(Buffer.from(text), "f", "/repo");
const job = (text, ...overrides) => parseJobFile(Buffer.from(text), "f", { overrides });
const holds = (property, numRuns = 100) => fc.assert(property, { seed: 1, numRuns });

/** Each is a value and a way to type it. */
const spelt = (values, ...ways) =>
  fc
    .tuple(
      values,
      fc.constantFrom((it) => it, ...ways),
    )
    .map(([value, way]) => [value, way(value)]);
const count = spelt(fc.integer({ min: 1, max: 999 }), String, (it) => ` ${it} `);
const fraction = spelt(
  fc.nat(100).map((it) => it / 100),
  String,
);
const flag = spelt(fc.boolean(), String, (it) => (it ? "Yes" : "OFF"), Number);
const size = spelt(
  fc.integer({ min: 1, max: 64 }).map((it) => it * 1024),
  String,
  (it) => `${it / 1024}G`,
  (it) => `${it / 1024} GiB`,
  (it) => `${it} mb`,
);
const choice = (...words) =>
  spelt(
    fc.constantFrom(...words),
    (it) => it.toUpperCase(),
    (it) => ` ${it.replace("-", "_")}`,
  );

describe("benchgate.yaml", () => {
  it("gives the clean file's settings, however they are typed and saved", () => {
    const values = fc.tuple(
      count,
      fraction,
      flag,
      size,
      choice("agent-offline", "off"),
      choice("error", "off"),
    );
    const property = fc.property(values, anyText, anySaving, (pairs, rewardKey, save) => {
      const [clean, typed] = [0, 1].map((side) => {
        const [concurrency, nopMax, audit, memoryMb, network, rule] = pairs.map((pair) => pair[side]);
        return {
          concurrency,
          gate: { nopMax, audit },
          capacity: { memoryMb },
          network,
          rules: { rule },
          rewardKey,
        };
      });
      expect(parseConfig(save(stringify(typed)), "f", null)).toMatchObject(clean);
    });
    holds(property);
  });

  it("takes a heading with nothing under it, and a number for text as it was typed", () => {
    expect(config("gate:\n  # audit: false\nrewardKey: 1.10\n")).toEqual({
      ...config(""),
      rewardKey: "1.10",
    });
  });

  it.each([
    [
      "\nbudget: { runUsd: '1,200' }",
      'f:2: budget.runUsd: must be a number, and is "1,200". Write it without a comma',
    ],
    ["capacity: { memoryMb: lots }", 'must be a size such as 4096 or 4G, and is "lots"'],
    ["concurrency: 4G", "must be a number"],
    ["gate: { audit: maybe }", 'must be true or false, and is "maybe"'],
    ["gate:\n  agents:\n", "f:2: gate.agents: must be a list, and has no value"],
    ["gate: { budget: null }", "gate.budget: must be keys with values"],
    ["network: none", 'or off, and is "none"'],
    [Buffer.from("\ntasksDir: tâches", "latin1"), "f: line 2 is not UTF-8"],
    [Buffer.from("sandbox: local", "utf16le"), "f: line 1 is not UTF-8"],
  ])("refuses what is unclear, case %#", (text, words) => {
    expect(() => config(text)).toThrow(words);
  });
});

describe("a job file", () => {
  it("gives the clean file's job, as YAML or JSON, however it is typed and saved", () => {
    const write = fc.constantFrom(stringify, (it) => JSON.stringify(it, null, "\t"));
    const values = fc.tuple(count, flag, size, choice("mean", "max"));
    const property = fc.property(values, anyText, write, anySaving, (pairs, A, text, save) => {
      const [clean, typed] = [0, 1].map((side) => {
        const [n_attempts, force_build, override_memory_mb, type] = pairs.map((pair) => pair[side]);
        return {
          n_attempts,
          environment: { force_build, override_memory_mb, env: { A } },
          metrics: [{ type }],
        };
      });
      expect(parseJobFile(save(text(typed)), "f", {})).toMatchObject(clean);
    });
    holds(property);
  });

  it("keeps a number for text as it was typed", () => {
    expect(job("environment: { env: { PYTHON: 3.10 } }", "job_name=007")).toMatchObject({
      job_name: "007",
      environment: { env: { PYTHON: "3.10" } },
    });
  });

  it.each([
    ["n_attempts=0", /^--override or a flag: n_attempts: Too small/],
    ["n_atempts.a=2", /^--override or a flag: n_atempts: unknown key/],
    ["agents.*.n_concurrent=x", /^--override or a flag: agents.0.n_concurrent: must be a number/],
    ["verifier.disable=true", /^--override or a flag: verifier.disable: cannot be honoured/],
  ])("blames the override %s", (setting, message) => {
    expect(() => job("n_attempts: 2\nagents: [{ name: nop }]", setting)).toThrow(message);
  });

  it("blames the file for a fault beside an override", () => {
    expect(() => job("\nretry: { max_retries: x }", "retry.min_wait_sec=1")).toThrow(
      /^f:2: retry.max_retries/,
    );
  });
});

describe.each([
  ["benchgate.yaml", config, "concurrency: 2\ngate: &a\n  agents: [a, b]\nrules: { a: 'off' }\n"],
  ["a job file", job, "agents:\n  - &a { name: a, env: { A: b } }\n  - *a\ndatasets: [{ path: a }]\n"],
])("%s", (_, parse, sample) => {
  it("is read or refused with its name, whatever the damage", () => {
    const outcomes = fc.sample(damaged(sample), { seed: 1, numRuns: 150 }).map((text) => {
      try {
        return typeof parse(text);
      } catch (error) {
        return /^f:/.test(error.message) && error.kind;
      }
    });
    expect(new Set(outcomes)).toEqual(new Set(["object", "bad-config"]));
  });

  it("is refused beyond its limits", () => {
    expect(() => parse(ALIAS_BOMB)).toThrow("limit of 500,000");
    expect(() => parse("[".repeat(1e6))).toThrow("limit of 64");
    expect(() => parse("#".repeat(8 * 1024 ** 2 + 1))).toThrow("limit of 8 MiB");
  });
});

describe("plugins", () => {
  const options = z.object({ memoryMb: z.int(), fast: z.boolean(), effort: z.enum(["low", "high"]) });
  const named = (name) => defineAgent({ name, description: "", options, create: (_, given) => given });
  const plugin = {
    name: "p",
    apiVersion: PLUGIN_API_VERSION,
    agents: ["finance-zero", "twin", "Twin"].map(named),
  };
  const registry = new Registry(
    [{ ...plugin, sandboxes: [named("local")], verifiers: [named("test-script")] }],
    {},
  );

  it("are named in any letter case, and keep their options", () => {
    const settled = settle(
      config("sandbox: AUTO\noptions: { agents: { Finance-Zero: { a: 1 } } }"),
      {},
      registry,
    );
    expect(settled).toMatchObject({ sandbox: "auto", options: { agents: { "finance-zero": { a: 1 } } } });
    expect(settle(settled, { sandbox: " LOCAL" }, registry).sandbox).toBe("local");
    expect(registry.canonicalName("agents", "Twin")).toBe("Twin");
    expect(() => registry.canonicalName("agents", "TWIN")).toThrow("Did you mean twin or Twin?");
  });

  it.each(["2024", "1.5", "1.10", "007", "true", "True"])(
    "get the text %s as it was typed, if they are adapters",
    async (tag) => {
      const adapter = { ...named("a"), options: z.object({ tag: z.string(), share: z.number() }) };
      const own = new Registry([{ name: "p", apiVersion: PLUGIN_API_VERSION, adapters: [adapter] }], {});
      const table = `{ tag: ${tag}, share: 0.50 }`;
      for (const given of [
        await readSettings([`tag=${tag}`, "share=0.50"]),
        config(`options: { adapters: { a: ${table} } }`).options.adapters.a,
        job(`datasets: [{ adapter: a, options: ${table} }]`).datasets[0].options,
      ])
        expect(await own.get("adapters", "a", given)).toEqual({ tag, share: 0.5 });
    },
  );

  it("get their options in their schema's spelling", async () => {
    const given = Object.freeze({ memoryMb: "4 GiB", fast: "no", effort: "High" });
    expect(await registry.get("agents", "twin", given)).toEqual({
      memoryMb: 4096,
      fast: false,
      effort: "high",
    });
  });
});
