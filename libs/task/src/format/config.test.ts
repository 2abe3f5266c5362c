import fc from "fast-check";
import { stringify } from "smol-toml";
import { describe, expect, it } from "vitest";
import { FULL_TOML, places, readToml } from "../../test/reading.js";
import { readConfig } from "./config.js";
import { Findings } from "../findings/rules.js";
import { Places } from "./key-places.js";

const inEnvironment = (line) => readToml(`[environment]\n${line}\n`);

describe("task.toml", () => {
  it("gives every honoured key to the task", async () => {
    const { task, findings } = await readToml(FULL_TOML);
    expect(findings).toEqual([]);
    expect(task).toMatchObject({
      packageName: "org/sum",
      metadata: { tags: ["a"] },
      artifacts: [
        { source: "/app/out", destination: null, exclude: [] },
        { source: "/var/log", destination: "logs", exclude: ["*.gz"] },
      ],
      agent: { timeoutSec: 90, user: "1000" },
      solution: { env: { SEED: "1" } },
      verifier: {
        timeoutSec: 30.5,
        user: "grader",
        collect: [{ command: "dump", timeoutSec: 60, user: null }],
      },
      environment: {
        buildTimeoutSec: 120,
        dockerImage: "base:1",
        workdir: "/work",
        skillsDir: "/skills",
        limits: { cpus: 0.5, memoryMb: 2048, storageMb: 4096 },
        network: {
          mode: "allowlist",
          allowedHosts: ["docs.example.org", "*.example.com", "10.0.0.0/8", "2001:db8::/32"],
        },
        env: { MODE: "test" },
        healthcheck: { command: "true", retries: 5, intervalSec: 5, timeoutSec: 30 },
        mcpServers: [{ name: "search", transport: "streamable-http" }],
      },
    });
  });

  it("gives plain data, whatever the metadata holds", async () => {
    const toml = "[metadata]\nday = 2025-01-02\nid = 9007199254740993\nbenchgate = { no_oracle = true }";
    const { task } = await readToml(toml);
    expect(JSON.parse(JSON.stringify(task))).toEqual(task);
    expect(task).toMatchObject({ metadata: { day: "2025-01-02" }, declaresNoOracle: true });
  });

  it.each([
    ['memory = "4G"', "memory_mb = 4096", false],
    ['memory_mb = "4096"', "memory_mb = 4096", false],
    ['storage = "1.5g"', "storage_mb = 1536", false],
    ['allow_internet = "False"', 'network_mode = "no-network"', false],
    ['os = "Linux"', "", false],
    ["cpus = 0", "", false],
    ['memory = "4 GiB"', "memory_mb = 4096", true],
    ['memory = "4GB"', "memory_mb = 4096", true],
    ['memory_mb = "4Gi"', "memory_mb = 4096", true],
    ["memory = 4096", "memory_mb = 4096", true],
    ['network_mode = "No_Network"', 'network_mode = "no-network"', true],
    ["env = { PYTHON = 3.10 }", 'env = { PYTHON = "3.10" }', true],
    ['env = { A = "1", }', 'env = { A = "1" }', true],
    ["build_timeout_sec = inf", "build_timeout_sec = 2000000", true],
  ])("reads %s as %j", async (written, clean, harborDiffers) => {
    const reading = await inEnvironment(written);
    expect(reading.task!.environment).toEqual((await inEnvironment(clean)).task!.environment);
    expect(places(reading)).toEqual(harborDiffers ? ["harbor-differs task.toml:2"] : []);
  });

  it.each([
    ["[environment]\n\nmemory = 4G", "toml-syntax", 3, "in quotes"],
    ["[agent]\n[agent]", "toml-syntax", 2, "redefine"],
    [`${"a.".repeat(40)}a = 1`, "toml-syntax", 1, "limit of 32"],
    ["[environment]\nmemory = 4", "invalid-value", 2, "must have a unit"],
    ['[environment]\nmemory = "1,5G"', "invalid-value", 2, "must be a size"],
    ['[environment]\nmemory_mb = 1\nmemory = "4G"', "invalid-value", 3, "agree with memory_mb"],
    ['[environment]\nnetwork_mode = "off"', "invalid-value", 2, 'one of "public", "no-network", "allowlist"'],
    ['[environment]\nallowed_hosts = ["a.org"]', "invalid-value", 2, 'needs network_mode = "allowlist"'],
    ['[agent]\ntimeout_sec = "10m"', "invalid-value", 2, 'agent.timeout_sec must be a number. It is "10m"'],
    ["[verifier]\ntimeout_sec = 0", "invalid-value", 2, "over 0"],
    [
      '[[verifier.collect]]\ncommand = "a"\n[[verifier.collect]]',
      "invalid-value",
      3,
      "[1].command is missing",
    ],
    ['artifacts = [\n  "/a",\n  "/a/../b",\n]', "invalid-value", 3, "must not hold .."],
    ['[environment]\nos = "Windows"', "unsupported", 2, "environment.os"],
    ["[environment]\ngpus = 1", "unsupported", 2, "environment.gpus"],
    ['[environment.tpu]\ntype = "v4"', "unsupported", 1, "environment.tpu"],
    ["[verifier.environment]\ngpus = 1", "unsupported", 2, "GPUs"],
    ['[agent]\nallowed_hosts = ["a.org"]', "invalid-value", 2, 'needs network_mode = "allowlist"'],
    ['[[verifier.collect]]\ncommand = "a"\nservice = "db"', "invalid-value", 3, "does not start"],
  ])("refuses %j", async (toml, rule, line, message) => {
    expect(await readToml(toml)).toMatchObject({
      task: null,
      findings: [
        { rule, line, file: "task.toml", severity: "error", message: expect.stringContaining(message) },
      ],
    });
  });

  it.each([
    ["[agent]\ntimeout_secs = 1", "unknown-key", "Did you mean timeout_sec?"],
    ["\n[enviroment]\ncpus = 1", "unknown-key", "Did you mean environment?"],
    ['\ndifficulty = "hard"', "unknown-key", "under [metadata]"],
    ["\n__proto__.constructor = 1", "unknown-key", "__proto__"],
    ["[metadata.benchgate]\nno_oracel = true", "unknown-key", "no_oracle"],
    ['[agent]\nmemory = "4G"', "misplaced-key", "under [environment]."],
    ["\ntimeout_sec = 1", "misplaced-key", "under [agent] or under [verifier]."],
    ['[metadata]\nartifacts = ["/a"]', "misplaced-key", "above the first table"],
    ['[environment]\ngpu_types = ["H100"]', "no-effect", "without gpus"],
    ['[environment]\nallow_internet = false\nnetwork_mode = "public"', "no-effect", "beside network_mode"],
  ])("loads %j with a warning", async (toml, rule, message) => {
    const { task, findings } = await readToml(toml);
    expect(task).not.toBeNull();
    expect(findings).toMatchObject([
      { rule, line: 2, severity: "warning", message: expect.stringContaining(message) },
    ]);
  });

  it.each([
    ["agent", "verifier"],
    ["verifier", "agent"],
  ] as const)("gives the %s its own network policy, and the %s the baseline", async (phase, other) => {
    const { task, findings } = await readToml(
      `[environment]\nallow_internet = false\n[${phase}]\nnetwork_mode = "allowlist"\nallowed_hosts = ["A.org"]`,
    );
    expect(findings).toEqual([]);
    expect(task?.[phase].network).toEqual({ mode: "allowlist", allowedHosts: ["a.org"] });
    expect(task?.[other].network).toEqual({ mode: "no-network" });
  });

  it("refuses a credential in a header without quoting it", async () => {
    const reading = await readToml(FULL_TOML.replace("${TOKEN}", "hunter2"));
    expect(places(reading)).toEqual(["invalid-value task.toml:43"]);
    expect(JSON.stringify(reading)).not.toContain("hunter2");
  });

  it("shows the first 50 findings of a rule and counts the rest", async () => {
    const { findings } = await readToml(Array.from({ length: 80 }, (_, n) => `key${n} = 1`).join("\n"));
    expect(findings).toHaveLength(51);
    expect(findings.at(-1)!.message).toContain("30 more");
  });

  it("gives settings or an error for any damage to a file", () => {
    const piece = fc.constantFrom(
      "",
      "[",
      "]",
      "{",
      "}",
      "=",
      ".",
      ",",
      '"',
      "'''",
      "#",
      "\n",
      "1",
      "a",
      "\\",
    );
    const edit = fc.tuple(fc.nat(FULL_TOML.length), fc.nat(12), piece);
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const text = edits.reduce(
        (all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut),
        FULL_TOML,
      );
      const findings = new Findings();
      const config = readConfig(text, findings);
      const errors = findings.list().filter(({ severity }) => severity === "error");
      expect(config !== null || errors.length > 0).toBe(true);
      expect(findings.list().filter(({ line }) => !line)).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it("finds a key's line after any other content", () => {
    const text = fc.string({ unit: fc.constantFrom(..."a\"'#[]{}=.,\\\n ") });
    const table = (value) => fc.dictionary(text, value, { maxKeys: 3 });
    const value = fc.oneof(text, fc.integer(), fc.array(text), table(text), fc.array(table(text)));
    const property = fc.property(table(value), (data) => {
      const toml = `${stringify({ metadata: data })}\n[agent] # [x]\nnote = """\nuser = "" """\n"user" = 1`;
      expect(new Places(toml).lineOf(["agent", "user"])).toBe(toml.split("\n").length);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
