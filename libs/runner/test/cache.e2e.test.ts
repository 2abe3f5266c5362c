import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { sandboxPlugin } from "@benchgate/sandbox";
import { startScriptedModel } from "@benchgate/testing";
import { user } from "#test/cli";
import { OWN_IMAGE, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces } from "#test/needs";
import { startProxy } from "../../sandbox/test/docker-proxy.js";

const task = (name, changes = {}) => taskFiles(changes, `tasks/${name}`);
const trialsOf = ({ tasks }) => tasks.flatMap(({ trials }) => trials);
const ran = (result) =>
  trialsOf(result).flatMap(({ task, agent, cached }) => (cached ? [] : [`${task} ${agent}`]));

async function scriptedModel() {
  const model = await startScriptedModel({ script: () => ({ text: "```python\npass\n```" }) });
  onTestFinished(() => model.close());
  return model;
}

describeWith([engine], "gating a pull request again", () => {
  it("starts no sandbox and calls no model, and after a push runs only the changed task", async () => {
    const [model, proxy] = [await scriptedModel(), await startProxy()];
    const me = user({ ...model.env, DOCKER_HOST: proxy.host });
    const upstream = makeUpstream({
      "benchgate.yaml": `${OWN_IMAGE}audit: { repeats: 1, probes: false, mutants: 1 }\n`,
    });
    const other = { "instruction.md": "Compute six times seven, and leave it in /app/answer.txt.\n" };
    upstream.openPullRequest(1, { ...task("a"), ...task("b", other) });
    async function gate(...flags) {
      const [sandboxes, calls] = [proxy.matching(/containers\/create/).length, model.requests.length];
      const { document } = await me.json(
        "gate",
        "--repo",
        upstream.path,
        "--pr",
        "1",
        "-e",
        "docker",
        "--agents",
        "one-shot",
        ...flags,
      );
      return {
        ...document,
        sandboxes: proxy.matching(/containers\/create/).length - sandboxes,
        calls: model.requests.length - calls,
      };
    }

    const first = await gate();
    expect([first.verdict, ran(first).length, first.calls, first.sandboxes > 6]).toEqual([
      "pass",
      6,
      2,
      true,
    ]);
    const again = await gate();
    expect(again).toMatchObject({
      verdict: "pass",
      sandboxes: 0,
      calls: 0,
      costUsd: 0,
      difficultyMeasured: true,
    });
    expect(trialsOf(again).map(({ reward, cached }) => [reward, cached])).toEqual(
      trialsOf(first).map(({ reward }) => [reward, true]),
    );
    expect(again.tasks.map(({ findings, audit }) => [findings, audit])).toEqual(
      first.tasks.map(({ findings, audit }) => [findings, { ...audit, cached: true }]),
    );
    const trial = join(again.runDir, "job", trialsOf(again)[0].name);
    expect(readFileSync(join(trial, "verifier/reward.txt"), "utf8")).toBe("1\n");
    expect(JSON.parse(readFileSync(join(trial, "config.json"), "utf8")).job_id).toBe(again.runId);

    upstream.openPullRequest(1, { ...task("a"), ...task("b", { ...other, "README.md": "Mended.\n" }) });
    const pushed = await gate();
    expect([ran(pushed), pushed.calls]).toEqual([["b oracle", "b nop", "b finance-zero"], 1]);
  });
});

describeWith([namespaces], "a cached trial's key", () => {
  const [local] = sandboxPlugin.sandboxes.filter(({ name }) => name === "local");
  const anything = { "~standard": { version: 1, vendor: "test", validate: (value) => ({ value }) } };
  const BASE = {
    files: {},
    base: "FROM debian\nRUN echo 1 > /base\n",
    yaml: "",
    env: { LEVEL: "1" },
    agentVersion: "1",
    pluginVersion: "1",
    options: { agents: ["idle:m1"] },
  };

  /** Gates one task, with `changes` to BASE, and gives the trials of its paid agent. */
  function gates() {
    const home = tempFolder();
    return async (changes = {}) => {
      const { files, base, yaml, env, agentVersion, pluginVersion, options, run } = { ...BASE, ...changes };
      const agent = { version: agentVersion, run: run ?? (async () => ({ marks: [] })) };
      const plugin = {
        name: "mine",
        apiVersion: 1,
        version: pluginVersion,
        agents: ["idle", "lazy"].map((name) => ({
          name,
          description: "",
          options: anything,
          create: () => agent,
        })),
        sandboxes: [{ ...local, name: "nearby" }],
      };
      const upstream = makeUpstream({
        "benchgate.yaml": `retries: 0\ngate: { audit: false, variables: [LEVEL] }\nimages: { base: { build: { dockerfile: base/Dockerfile, context: base } } }\n${yaml}`,
        "base/Dockerfile": base,
      });
      const own = {
        "task.toml": '[environment.env]\nLEVEL = "${LEVEL}"\n',
        "environment/Dockerfile": "FROM base\nWORKDIR /app\n",
      };
      upstream.openPullRequest(1, task("t", { ...own, ...files }));
      const benchgate = createBenchgate({ home, env: { ...process.env, ...env }, plugins: [plugin] });
      const result = await benchgate.gate({
        repo: upstream.path,
        pr: 1,
        sandbox: "local",
        ...BASE.options,
        ...options,
      });
      return Object.assign(trialsOf(result).slice(2), { home });
    };
  }
  const hits = (trials) => trials.map(({ cached, error }) => error?.kind ?? cached);

  it("misses when any one part changes", { timeout: 240_000 }, async () => {
    const gate = gates();
    expect([hits(await gate()), hits(await gate({ yaml: "concurrency: 1\nbudget: { runUsd: 3 }" }))]).toEqual(
      [[false], [true]],
    );
    const parts = {
      task: { files: { "instruction.md": "Write 42 to /app/answer.txt!\n" } },
      "parent image": { base: "FROM debian\nRUN echo 2 > /base\n" },
      "sandbox provider": { options: { sandbox: "nearby" } },
      variable: { env: { LEVEL: "2" } },
      agent: { options: { agents: ["lazy:m1"] } },
      "agent's version": { agentVersion: "2" },
      "plugin's version": { pluginVersion: "2" },
      model: { options: { agents: ["idle:m2"] } },
      "agent's options": { yaml: "options: { agents: { idle: { effort: high } } }" },
      network: { yaml: "network: agent-offline" },
      "reward key": { yaml: "rewardKey: reward" },
      "a request for a fresh run": { options: { fresh: true } },
    };
    const found = {};
    for (const [part, changes] of Object.entries(parts)) found[part] = hits(await gate(changes));
    expect(found).toEqual(Object.fromEntries(Object.keys(parts).map((part) => [part, [false]])));
    expect(hits(await gate({ options: { attempts: 3 } }))).toEqual([true, false, false]);
  });

  it("holds the model's endpoint", async () => {
    const gate = gates();
    const at = (model) => gate({ env: { ...BASE.env, ...model.env }, options: { agents: ["one-shot"] } });
    const [one, other] = [await scriptedModel(), await scriptedModel()];
    expect([hits(await at(one)), hits(await at(one)), hits(await at(other))]).toEqual([
      [false],
      [true],
      [false],
    ]);
  });

  it("never keeps an error, and runs again where an entry is damaged", async () => {
    const gate = gates();
    const failed = await gate({ run: () => Promise.reject(new Error("Down.")) });
    expect([hits(failed), hits(await gate()), hits(await gate())]).toEqual([
      ["plugin-failed"],
      [false],
      [true],
    ]);
    for (const entry of readdirSync(join(failed.home, "results")))
      writeFileSync(join(failed.home, "results", entry, "result.json"), "{");
    expect([hits(await gate()), hits(await gate())]).toEqual([[false], [true]]);
  });
});
