import { setTimeout as sleep } from "node:timers/promises";
import { taskError } from "@benchgate/task";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { fakeGate, finding, stage } from "./fake-gate.js";

const warning = (rule, message = "So.") => ({ rule, severity: "warning", message });
const error = (rule, message = "So.") => ({ rule, severity: "error", message });
const failure = (owner) => ({ status: "error", reward: null, error: { kind: "broke", owner, message: "" } });
const withStage = (own, options = {}) =>
  fakeGate({ plugin: { stages: [stage("mine", own, ["set"])] }, ...options });
const two = { a: {}, b: {} };

describe("the loop", () => {
  it("runs free stages before paid ones, each kind in the order of loading", async () => {
    const stages = [
      stage("dear", { paid: true, run: finding() }),
      stage("y", finding()),
      stage("x", finding()),
    ];
    expect(await fakeGate({ plugin: { stages } })).toMatchObject({
      verdict: "pass",
      stages: ["lint", "oracle-and-nop", "audit", "y", "x", "agents", "dear"],
    });
  });

  it("leaves out a stage that does not apply", async () => {
    const own = { appliesTo: () => false, run: finding(error("no")) };
    expect(await withStage(own, { yaml: "gate: { audit: false, agents: [] }" })).toMatchObject({
      verdict: "pass",
      stages: ["lint", "oracle-and-nop"],
    });
  });

  it("takes a task no further than the stage that fails it, or cannot judge it", async () => {
    const { verdict, verdicts, ran } = await withStage(
      async (tasks) =>
        tasks.map(({ name, path }) => ({ path, findings: name === "mine" ? [error("no")] : [] })),
      {
        head: { lost: new Error("No disk."), broken: { "task.toml": "[" }, wrong: {}, mine: {}, sound: {} },
        outcome: ({ task }) => (task === "wrong" ? { reward: 0 } : {}),
        agents: ["finance-zero"],
      },
    );
    expect([verdict, verdicts.map((text) => text.split(" ")[0])]).toEqual([
      "error",
      ["error", "fail", "fail", "fail", "pass"],
    ]);
    expect(ran.filter((trial) => !trial.startsWith("nop"))).toEqual([
      "oracle wrong",
      "oracle mine",
      "oracle sound",
      "finance-zero sound",
    ]);
  });

  it("shows a stage both versions of a task and its results so far, as copies", async () => {
    const seen = [];
    const { verdicts } = await withStage(
      async (tasks) => {
        for (const { reading, base, trials, findings } of tasks) {
          seen.push([
            reading.task.instruction,
            (await base())?.task.instruction,
            trials.length,
            findings.pop().rule,
          ]);
        }
        return finding()(tasks);
      },
      {
        head: { old: { "instruction.md": "After." }, new: { "instruction.md": "New." } },
        base: { old: { "instruction.md": "Before." } },
        outcome: ({ agent }) => (agent === "nop" ? { reward: 0.1 } : {}),
      },
    );
    expect(seen).toEqual([
      ["After.", "Before.", 2, "nop-scores"],
      ["New.", undefined, 2, "nop-scores"],
    ]);
    expect(verdicts).toEqual(["pass nop-scores", "pass nop-scores"]);
  });

  it("gives a stage its options, and runs no trial if they are wrong", async () => {
    const create = (_services, { rule }) => ({ paid: false, run: finding(warning(rule)) });
    const plugin = {
      stages: [{ ...stage("mine", {}), options: z.strictObject({ rule: z.string() }), create }],
    };
    const gate = (options) => fakeGate({ plugin, yaml: `options: { stages: { mine: ${options} } }` });
    expect((await gate("{ rule: chosen }")).verdicts).toEqual(["pass chosen"]);
    expect(await gate("{ rul: chosen }")).toMatchObject({ verdicts: ["error bad-options"], ran: [] });
  });

  it("does not run a trial again that an earlier stage has run", async () => {
    const { ran, tasks } = await withStage(
      async (tasks, gate) => {
        expect(await gate.runTrials(tasks, { agents: ["oracle"], attempts: 2 })).toHaveLength(2);
        return finding()(tasks);
      },
      { agents: [] },
    );
    expect([ran, tasks[0].trials.length, tasks[0].verdict]).toEqual([
      ["oracle t", "nop t", "oracle t"],
      3,
      "pass",
    ]);
  });
});

describe("a stage that misbehaves", () => {
  const sound = { path: "tasks/a", findings: [] };
  const beside = (result) => async () => [sound, { path: "tasks/b", findings: [], ...result }];

  it.each([
    ["throws", () => Promise.reject(new Error("Oops."))],
    ["gives nothing", async () => undefined],
    ["gives no result", async () => []],
    ["leaves a task out", async () => [sound]],
    ["gives a task two results", async () => [sound, sound]],
    [
      "gives a result for no task",
      async (tasks) => [...(await finding()(tasks)), { ...sound, path: "tasks/c" }],
    ],
    ["gives an unknown severity", beside({ findings: [{ ...error("no"), severity: "fatal" }] })],
    ["gives a verdict of its own", beside({ verdict: "fail" })],
    ["gives text for an error", beside({ error: "It broke." })],
    ["does not say whether it is paid", { paid: undefined, run: finding() }],
    ["answers late whether it applies", { appliesTo: async () => false, run: async () => [] }],
    [
      "is free and runs a model, though it ignores the refusal",
      async (tasks, gate) => {
        await gate.runTrials(tasks, { agents: ["finance-zero"] }).catch(() => undefined);
        return finding()(tasks);
      },
    ],
  ])("passes no task if it %s", async (_what, own) => {
    const { verdict, verdicts, ran, error } = await withStage(own, { head: two });
    expect([verdict, ...verdicts]).toEqual(["error", "error plugin-failed", "error plugin-failed"]);
    expect([error.message, ran.join()]).toEqual([
      expect.stringContaining('"mine"'),
      expect.not.stringContaining("finance"),
    ]);
  });

  it("cannot hide a trial that failed on our side by not awaiting it", async () => {
    const { verdicts } = await withStage(
      (tasks, gate) => (void gate.runTrials(tasks, { agents: ["oracle"], attempts: 2 }), finding()(tasks)),
      { outcome: ({ attempt }) => (attempt === 2 ? sleep(20, failure("infrastructure")) : {}) },
    );
    expect(verdicts).toEqual(["error broke"]);
  });

  it("cannot change the task that a later stage gets", async () => {
    const seen = [];
    async function spoil(tasks) {
      for (const { task } of [tasks[0].reading, await tasks[0].base()]) {
        seen.push(task.instruction);
        task.instruction = "Spoilt.";
      }
      return finding()(tasks);
    }
    const [head, base] = ["After.", "Before."].map((text) => ({ t: { "instruction.md": text } }));
    await fakeGate({ plugin: { stages: [stage("one", spoil), stage("two", spoil)] }, head, base });
    expect(seen).toEqual(["After.", "Before.", "After.", "Before."]);
  });

  it("passes no task by catching the abort, though it is the last", async () => {
    const controller = new AbortController();
    const run = (tasks) => (controller.abort(new Error("Stop.")), finding()(tasks));
    const { verdict, tasks } = await withStage(run, {
      yaml: "gate: { agents: [] }",
      signal: controller.signal,
    });
    expect([verdict, tasks[0].verdict]).toEqual(["error", "error"]);
  });

  it("does not measure difficulty by running the oracle as a paid stage", async () => {
    const run = (tasks, gate) => gate.runTrials(tasks, { agents: ["oracle"] }).then(() => finding()(tasks));
    const { verdict, difficultyMeasured } = await withStage(
      { paid: true, run },
      { yaml: "gate: { agents: [] }" },
    );
    expect([verdict, difficultyMeasured]).toEqual(["pass", false]);
  });

  it("is not waited for after an abort, though its trials are, and what they spent counts", async () => {
    const controller = new AbortController();
    const usage = { inputTokens: 1, outputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0 };
    async function run(tasks, gate) {
      await gate.runTrials(tasks, { agents: ["finance-zero"] });
      await new Promise(() => undefined);
    }
    function outcome({ model }) {
      if (model === null) return {};
      controller.abort(new Error("Stop."));
      return sleep(20, { usage, costUsd: 2 });
    }
    expect(
      await withStage(
        { paid: true, run },
        { yaml: "gate: { agents: [] }", signal: controller.signal, outcome },
      ),
    ).toMatchObject({
      verdict: "error",
      costUsd: 2,
      tasks: [{ verdict: "error" }],
    });
  });
});

describe("a stage's findings", () => {
  const waiving = (rule) => ({ t: { "task.toml": `[metadata.benchgate.waive]\n${rule} = "Reviewed."\n` } });

  it.each([
    ["as given", warning("set"), {}, "pass set"],
    ["raised by rules", warning("set"), { yaml: "rules: { set: error }" }, "fail set"],
    ["lowered by rules", error("set"), { yaml: "rules: { set: warning }" }, "pass set"],
    ["turned off", error("set"), { yaml: 'rules: { set: "off" }' }, "pass"],
    ["waived, if warnings", warning("set"), { head: waiving("set") }, "pass"],
    ["not waived, if errors", error("set"), { head: waiving("set") }, "fail set"],
    [
      "not waived, if their rule is not listed",
      warning("own"),
      { head: waiving("own") },
      "pass no-effect own",
    ],
  ])("are %s", async (_how, found, options, expected) => {
    expect((await withStage(finding(found), options)).verdicts).toEqual([expected]);
  });

  it("have rules that the configuration knows", async () => {
    const { error } = await withStage(finding(), { yaml: "rules: { sett: error }" });
    expect(error.message).toContain("Did you mean set?");
  });
});

describe("the verdict", () => {
  it.each([
    ["oracle", "task", {}, "fail", "fail oracle-error"],
    ["oracle", "infrastructure", {}, "error", "error broke"],
    ["claude-code", "infrastructure", {}, "error", "error broke"],
    ["finance-zero", "task", {}, "pass", "pass agent-unscored"],
    ["finance-zero", "task", { agents: ["finance-zero"] }, "error", "error broke agent-unscored"],
  ])(
    "when %s fails by the fault of the %s, with %j, is %s",
    async (name, owner, options, verdict, ofTask) => {
      const outcome = ({ agent }) => (agent === name ? failure(owner) : {});
      expect(await fakeGate({ outcome, ...options })).toMatchObject({ verdict, verdicts: [ofTask] });
    },
  );
});

describe("what a gate spends on", () => {
  const capped = { head: two, yaml: "gate: { maxPaidTasks: 1, agents: [finance-zero] }" };
  const mending = { head: two, yaml: "gate: [oops", headYaml: "", agents: ["finance-zero"], confirm: true };

  it.each([
    ["no task over the cap", capped, []],
    ["all, once confirmed", { ...capped, confirm: true }, ["a", "b"]],
    ["the named ones", { ...capped, tasks: ["b"] }, ["b"]],
    ["none in a check of the free stages", { ...capped, confirm: true, freeStagesOnly: true }, []],
    [
      "none if only the oracle and nop are named",
      { ...capped, confirm: true, agents: ["oracle", "nop"] },
      [],
    ],
    ["none while the base's configuration is broken", mending, []],
  ])("is %s, for every paid stage", async (_which, options, names) => {
    const given = [];
    const run = (tasks) => (given.push(...tasks.map(({ name }) => name)), finding()(tasks));
    const { verdict, ran, notices, difficultyMeasured } = await withStage({ paid: true, run }, options);
    expect([verdict, given, ran.slice(4)]).toEqual([
      "pass",
      names,
      names.map((name) => `finance-zero ${name}`),
    ]);
    expect(difficultyMeasured).toBe(names.length === 2);
    expect(notices.join().includes("The stage mine did not run")).toBe(
      names.length < 2 && !options.freeStagesOnly,
    );
  });

  it("holds for the trials of a stage that judges the other tasks too", async () => {
    async function runUnpaid(tasks, gate) {
      await gate.runTrials(tasks, { agents: ["claude-code:m"] });
      return finding(error("unreviewed"))(tasks);
    }
    const { verdicts, ran } = await withStage(
      { paid: true, run: finding(), runUnpaid },
      { ...capped, tasks: ["b"] },
    );
    expect([verdicts, ran.slice(4)]).toEqual([["fail unreviewed", "pass"], ["finance-zero b"]]);
  });

  it("is no default agent without its key, but for a baseline that is required", async () => {
    expect((await fakeGate({ hasKey: false })).ran.slice(2)).toEqual([]);
    expect((await fakeGate({ hasKey: false, yaml: "gate: { tooEasy: error }" })).ran.slice(2)).toEqual([
      "finance-zero t",
    ]);
  });

  it.each([
    ["is measured", {}, "pass"],
    ["passes", { outcome: ({ agent }) => ({ reward: agent === "nop" ? 0 : 1 }) }, "fail too-easy"],
    ["is not among the agents", { agents: [] }, "error difficulty-not-measured"],
    [
      "is not confirmed",
      { yaml: "gate: { tooEasy: error, maxPaidTasks: 0 }" },
      "error difficulty-not-measured",
    ],
    ["is for another check", { freeStagesOnly: true }, "pass"],
  ])("decides a task whose required baseline %s", async (_how, options, expected) => {
    expect((await fakeGate({ yaml: "gate: { tooEasy: error }", ...options })).verdicts).toEqual([expected]);
  });
});

describe("the base branch", () => {
  const run = async ({ task }) =>
    task.instruction
      .split(" ")
      .filter((word) => word !== "Fine")
      .map((message) => ({ message }));
  const plugin = { checks: [{ name: "word", description: "", create: () => ({ severity: "error", run }) }] };
  const saying = (text) => ({ t: { "instruction.md": text } });

  it.each([
    ["the same fault", saying("one"), saying("one"), ["warning"]],
    ["no other fault", saying("two"), saying("one"), ["error"]],
    ["a fault only as often as it has it", saying("one one"), saying("one"), ["warning", "error"]],
    ["nothing of a new task", saying("one"), {}, ["error"]],
    ["nothing if it cannot be read", saying("one"), { t: taskError("too-large", "Too large.") }, ["error"]],
  ])("excuses %s in lint", async (_what, head, base, severities) => {
    const { tasks } = await fakeGate({ plugin, head, base });
    expect(tasks[0].findings.map(({ severity }) => severity)).toEqual(severities);
  });

  it("gives no verdict where our own failure keeps it from being read", async () => {
    const { tasks } = await fakeGate({ plugin, head: saying("one"), base: { t: new Error("No disk.") } });
    expect(tasks).toMatchObject([{ verdict: "error", error: { owner: "infrastructure" } }]);
  });

  const [grave, mild] = [error("probe-nan-outputs"), warning("probe-nan-outputs", "Less so.")];
  it.each([
    ["an error that it has too", grave, [{ ...grave, message: "In other words." }], "", "pass"],
    ["no error that was a warning there", grave, [mild], "", "fail"],
    ["an error that rules make of both", mild, [mild], "rules: { probe-nan-outputs: error }", "pass"],
    ["no error that it lacks", grave, [], "", "fail"],
  ])("excuses %s in the audit", async (_what, found, before, yaml, verdict) => {
    const audit = (version) => (version === "head" ? [found] : before);
    expect((await fakeGate({ base: { t: {} }, audit, yaml })).verdicts).toEqual([
      `${verdict} probe-nan-outputs`,
    ]);
  });

  it("is not audited while the head has no error", async () => {
    expect((await fakeGate({ base: { t: {} }, audit: () => [mild] })).audited).toEqual(["head tasks/t"]);
  });
});
