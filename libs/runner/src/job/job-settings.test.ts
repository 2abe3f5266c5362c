import { JobStats } from "@benchgate/store";
import { readTask } from "@benchgate/task";
import { defaultRetry, waitBeforeRetry } from "@benchgate/trial";
import { describe, expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { aTrial } from "#test/results";
import { adjust } from "../plan/adjust.js";
import { planTrials } from "../plan/plan.js";

const read = (toml) => readTask(tempFolder(taskFiles({ "task.toml": toml })));

describe("a job's adjustments", () => {
  it("cap a time limit before they multiply it, and leave none as none", async () => {
    const job = { agentMultiplier: 2, verifierTimeoutSec: 50, verifierMultiplier: 3, buildMultiplier: 0.5 };
    const { task } = adjust(await read("[agent]\ntimeout_sec = 100"), job, { agentMaxSec: 60 });
    expect([task.agent.timeoutSec, task.verifier.timeoutSec, task.environment.buildTimeoutSec]).toEqual([
      120, 150, 300,
    ]);
    expect(adjust(await read(""), job, { agentMaxSec: 60 }).task.agent.timeoutSec).toBeNull();
  });

  it("open hosts only for their phases", async () => {
    const toml =
      '[environment]\nnetwork_mode = "no-network"\n[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["v.test"]';
    const { task } = adjust(await read(toml), { environmentHosts: ["e.test"] }, { agentHosts: ["a.test"] });
    expect([task.environment, task.agent, task.verifier].map(({ network }) => network.allowedHosts)).toEqual([
      ["e.test"],
      ["e.test", "a.test"],
      ["v.test"],
    ]);
    expect(adjust(await read(""), { agentHosts: ["a.test"] }).task.agent.network).toEqual({ mode: "public" });
  });

  it("reach a separate verifier and each step", async () => {
    const reading = await read(
      '[environment]\ncpus = 2\nmemory_mb = 512\ndocker_image = "x"\n[verifier]\nenvironment_mode = "separate"',
    );
    reading.task.steps = [{ ...reading.task, name: "one" }];
    const { task } = adjust(reading, {
      limits: { cpus: null },
      forceBuild: true,
      instructions: ["More."],
      verifierMultiplier: 2,
    });
    for (const environment of [task.environment, task.verifier.separate.environment])
      expect(environment).toMatchObject({ dockerImage: null, limits: { cpus: null, memoryMb: 512 } });
    expect(task.steps[0]).toMatchObject({
      instruction: expect.stringMatching(/\n\nMore\.$/),
      verifier: { timeoutSec: 1200 },
    });
  });

  it("are shared by a task's attempts, whose ids differ by variant and data set", async () => {
    const reading = await read("");
    const specs = planTrials({
      tasks: ["a", "b"].map((dataset) => ({ path: "t", dataset, reading, digest: null })),
      agents: [1, 2].map((n) => ({
        agent: "nop",
        model: null,
        variant: `#${n}`,
        adjustments: { agentTimeoutSec: n },
      })),
      attempts: 50,
      settings: { runId: "run" },
    });
    const distinct = (part) => new Set(specs.map(part)).size;
    expect([distinct((it) => it.identity.id), distinct((it) => it.reading)]).toEqual([200, 4]);
  });
});

describe("retries", () => {
  const failed = (kind, owner) =>
    aTrial({ status: "error", reward: null, error: { kind, owner, message: "" } });
  const trials = {
    provider: failed("provider-failed", "infrastructure"),
    key: failed("credential-rejected", "infrastructure"),
    reward: failed("reward-missing", "task"),
    build: failed("build-failed", "task"),
    slow: aTrial({ marks: [{ kind: "agent-timeout", message: "" }] }),
    fine: aTrial(),
  };
  it.each([
    [{}, ["provider"]],
    [
      { include: ["RewardFileNotFoundError", "build-failed", "AgentTimeoutError"] },
      ["reward", "build", "slow"],
    ],
    [{ include: ["ApiOverloadedError", "AgentAuthenticationError"] }, ["provider"]],
    [{ include: ["AgentTimeoutError", "ApiError"], exclude: ["ApiError"] }, ["slow"]],
    [{ exclude: [] }, ["provider", "reward"]],
    [{ exclude: ["RewardFileNotFoundError"] }, ["provider"]],
    [{ include: ["agent-timeout"], exclude: ["AgentTimeoutError"] }, []],
    [{ exclude: ["AgentTimeoutError"] }, ["provider", "reward"]],
  ])("with %j run %j again", (lists, wanted) => {
    const policy = { ...defaultRetry({ retries: 1 }), ...lists };
    expect(Object.keys(trials).filter((name) => waitBeforeRetry(trials[name], 0, policy) !== null)).toEqual(
      wanted,
    );
  });
});

describe("Harbor's stats", () => {
  function evalsOf(trials, metrics?) {
    const stats = new JobStats(metrics);
    for (const changes of trials) stats.add(aTrial({ agent: "a", ...changes }));
    return stats.toJSON().evals;
  }

  it("work out the job's metrics, for each of several rewards", () => {
    const trials = [
      { reward: 1, rewards: { reward: 1, style: 0.5 } },
      { reward: 0.5, rewards: { reward: 0.5 } },
    ];
    expect(evalsOf(trials, ["sum", "min"]).a__adhoc.metrics).toEqual([
      { reward: 1.5, style: 0.5 },
      { reward: 0.5, style: 0 },
    ]);
  });

  it("keep apart two providers of one model", () => {
    const models = ["x/m", "y/m", "x/n"].map((model) => ({ model, dataset: "d" }));
    expect(Object.keys(evalsOf(models))).toEqual(["a__x/m__d", "a__y/m__d", "a__n__d"]);
  });
});
