import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { gateToMarkdown, gateToText, loadFormats } from "@benchgate/report";
import { user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";

const task = (name, changes = {}) => taskFiles(changes, `tasks/${name}`);
const yaml = (text) => ({ "benchgate.yaml": text });
const benchgate = (env = {}) =>
  createBenchgate({ cwd: tempFolder(), home: tempFolder(), env: { ...process.env, ...env } });
const PLUGIN = 'export default { name: "p", apiVersion: 1 };';
const withPlugin = { ...yaml("plugins: [./p.mjs]"), "p.mjs": PLUGIN };

function gate(base, change, options = {}, env = {}) {
  const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...base });
  upstream.openPullRequest(1, change);
  return benchgate(env).gate({ repo: upstream.path, pr: 1, ...options });
}

describe("a pull request that would stop every gate", () => {
  it.each([
    ["bad YAML", {}, yaml("gate: [oops"), "benchgate.yaml:1"],
    ["an unknown key", yaml("retries: 1"), yaml("retrys: 1"), "retries"],
    ["an unknown sandbox", {}, yaml("sandbox: dockr"), "dockr"],
    ["an unknown agent", {}, yaml("gate: { agents: [claud-code] }"), "claud-code"],
    ["a bad option", {}, yaml("options: { checks: { canary-missing: { txt: a } } }"), "txt"],
    ["passCredentials", {}, yaml("passCredentials: true"), "passCredentials"],
    ["the other ending", {}, { "benchgate.yml": "" }, "Rename it"],
    ["a link to nothing", {}, { "benchgate.yaml": { link: "gone" } }, "link to no file"],
    ["a linked file", { "benchgate.yaml": { link: "c" }, c: "retries: 1" }, { c: "[" }, "benchgate.yaml"],
    ["a plugin that is not there", {}, yaml("plugins: [./p.mjs]"), "./p.mjs"],
    ["a plugin that it deletes", withPlugin, { "p.mjs": null }, "./p.mjs"],
  ])("fails for %s", async (_name, base, change, cause) => {
    expect(await gate(base, change)).toMatchObject({
      verdict: "fail",
      error: null,
      findings: [{ rule: "config-broken", severity: "error", message: expect.stringContaining(cause) }],
    });
  });

  it("is not one whose new plugin may bring a name, and that plugin does not run", async () => {
    const change = { ...yaml("plugins: [./p.mjs]\nsandbox: mine"), "p.mjs": "throw new Error();" };
    expect(await gate({}, change)).toMatchObject({ verdict: "pass", findings: [] });
  });

  it("shows as a failure in every view, in a dry run too", async () => {
    const output = await gate({}, yaml("gate: [oops"), { dryRun: true });
    expect(gateToText(output, { color: false })).toMatch(/config-broken[^]*Verdict: fail/);
    expect(gateToMarkdown(output)).toMatch(/❌ fail[^]*config-broken[^]*### Notes/);
    const { toJunit } = await loadFormats();
    expect(toJunit({ kind: "gate", name: "g", output, trials: [], unfinished: null })).toContain("<failure");
  });
});

describe("a base branch whose configuration is broken", () => {
  const broken = yaml("gate: [oops");
  const failingPlugin = { ...withPlugin, "p.mjs": "throw new Error();" };

  it.each([
    ["leaves it", broken, { "README.md": "New.\n" }, "only a pull request that mends it"],
    ["breaks it otherwise", broken, yaml("retrys: 1"), "does not work either"],
    ["keeps the plugin that fails", failingPlugin, yaml("plugins: [./p.mjs] # x"), "still lists"],
  ])("passes no pull request that %s", async (_name, base, change, cause) => {
    expect(await gate(base, change)).toMatchObject({
      verdict: "error",
      error: { owner: "usage", message: expect.stringContaining(cause) },
    });
  });

  it("passes none that changes an older version", async () => {
    const upstream = makeUpstream(yaml("retries: 1"));
    upstream.openPullRequest(1, yaml("retries: 2"));
    upstream.commit(broken);
    expect((await benchgate().gate({ repo: upstream.path, pr: 1 })).error.message).toContain("Rebase");
  });

  it.each([
    ["bad YAML", broken, yaml("retries: 1")],
    ["bad YAML, by deleting it", broken, { "benchgate.yaml": null }],
    ["an unknown name", yaml("sandbox: dockr"), yaml("sandbox: docker")],
    ["the other ending", { "benchgate.yml": "" }, { "benchgate.yml": null, ...yaml("") }],
    ["a plugin that fails", failingPlugin, yaml("plugins: []")],
  ])("passes one that mends %s", async (_name, base, change) => {
    expect(await gate(base, change)).toMatchObject({ verdict: "pass", configuration: { source: "head" } });
  });

  describeWith([namespaces], "and a pull request that mends it with settings of its own", () => {
    it("gives it no variable, plugin, paid agent or lenient rule", async () => {
      const change = {
        ...yaml(
          "plugins: [./p.mjs]\nignorePaths: [hidden]\ngate: { variables: [PRIVATE], oracleMin: 0, agents: [finance-zero] }",
        ),
        "p.mjs": "throw new Error();",
        ...task("reads", { "task.toml": '[solution]\nenv = { SEEN = "${PRIVATE}" }\n' }),
        ...task("wrong", { "instruction.md": "Do.\n", "solution/solve.sh": "#!/bin/bash\n" }),
        ...task("sound", { "instruction.md": "Six times seven goes in /app/answer.txt.\n" }),
        ...taskFiles({}, "hidden/t"),
      };
      const options = { sandbox: "local", agents: ["finance-zero"] };
      const { tasks, findings } = await gate(broken, change, options, { PRIVATE: "x" });
      const errors = (found) => found.flatMap(({ rule, severity }) => (severity === "error" ? rule : []));
      expect(errors(findings)).toEqual(["task-outside"]);
      expect(
        tasks.map((it) => [it.verdict, errors(it.findings), it.trials.map(({ agent }) => agent)]),
      ).toEqual([
        ["fail", ["variable-not-allowed"], []],
        ["pass", [], ["oracle", "nop"]],
        ["fail", ["oracle-fails"], ["oracle", "nop"]],
      ]);
    });
  });
});

describe("the configuration that a result names", () => {
  it("is a gate's base commit or --config, and a gate says when the one on disk differs", async () => {
    const clone = makeUpstream().clone();
    const own = (options = {}) =>
      benchgate().gate({ repo: clone.path, head: "HEAD", base: "main", ...options });
    const onDisk = ({ notices }) => notices.filter((notice) => notice.includes("on disk"));
    const file = join(writeFiles(clone.path, yaml("retries: 2\n")), "benchgate.yaml");

    const uncommitted = await own();
    expect(uncommitted.configuration).toEqual({
      source: "defaults",
      file: null,
      commit: uncommitted.baseSha,
    });
    expect(onDisk(uncommitted)).toEqual([expect.stringContaining(`--config ${file}`)]);
    const tried = await own({ config: file });
    expect([tried.configuration, onDisk(tried)]).toEqual([{ source: "file", file, commit: null }, []]);
    expect(gateToMarkdown(tried)).not.toContain(clone.path);

    const commit = clone.commit(yaml("retries: 2\n"));
    const committed = await own();
    expect([committed.configuration, onDisk(committed)]).toEqual([
      { source: "base", file: "benchgate.yaml", commit },
      [],
    ]);
    for (const view of [gateToText(committed, { color: false }), gateToMarkdown(committed)])
      expect(view).toContain(`benchgate.yaml of the base, ${commit.slice(0, 12)}`);
    writeFiles(clone.path, yaml("retries: 3\n"));
    expect(onDisk(await own())).toHaveLength(1);
  });

  describeWith([namespaces], "of the other commands", () => {
    it("is the file on disk, in JSON, the terminal and the report", async () => {
      const me = user();
      const audit = "audit: { repeats: 1, probes: false, mutants: 0 }\nsandbox: local\n";
      writeFiles(me.cwd, { ...task("t"), ...yaml(audit), "answer/answer.txt": "42\n" });
      const named = { source: "file", file: join(me.cwd, "benchgate.yaml"), commit: null };
      const library = createBenchgate({ cwd: me.cwd, home: me.home });

      expect((await library.check({ paths: ["tasks"] })).configurations).toEqual([named]);
      expect((await library.audit({ path: "tasks" })).configuration).toEqual(named);
      expect((await library.score({ task: "tasks/t", submission: "answer" })).configuration).toEqual(named);
      const { stdout } = await me.run("run", "-p", "tasks", "--job-name", "j");
      expect(stdout).toContain(`Configuration: ${named.file}`);
      expect((await library.resume({ jobDir: "jobs/j" })).configuration).toEqual(named);
      const { report } = await library.view({ path: "jobs/j" });
      expect(readFileSync(report, "utf8")).toContain("configuration benchgate.yaml");
    });
  });
});
