import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { gateOutputSchema } from "@benchgate/task";
import { providers, user } from "#test/cli";
import { LEAST_AUDIT, noAudit, taskFiles, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, namespaces } from "#test/needs";
import { withoutAudit } from "./without-audit.js";

const task = (name, changes = {}) => taskFiles(changes, `tasks/${name}`);
const rewards = (solved, unsolved) => ({
  "tests/test.sh": `#!/bin/bash\nif [ "$(cat /app/answer.txt)" = 42 ]; then echo ${solved}; else echo ${unsolved}; fi > /logs/verifier/reward.txt\n`,
});
const verdicts = ({ tasks }) =>
  Object.fromEntries(
    tasks.map(({ name, verdict, findings }) => [
      name,
      [verdict, ...findings.map(({ rule }) => rule)].join(" "),
    ]),
  );

/** Gates one pull request of a new repository. */
async function gate(base, change, args, me = user(), yaml = withoutAudit(base["benchgate.yaml"])) {
  const upstream = makeUpstream({ ...base, "benchgate.yaml": yaml });
  upstream.openPullRequest(1, change);
  return me.json("gate", "--repo", upstream.path, "--pr", "1", ...args);
}

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a gate on ${sandbox}`, () => {
    it("judges each changed task on its own, and stores the result that it prints", async () => {
      const { code, document } = await gate(
        { ...task("untouched"), "tasks/gone/task.toml": "# Shares no file with another task.\n" },
        {
          "tasks/gone": null,
          ...task("group/søund one"),
          ...task("wrong", { "solution/solve.sh": "#!/bin/bash\n" }),
          ...task("easy", rewards(1, 0.5)),
          ...task("no-reward", { "tests/test.sh": "#!/bin/bash\n" }),
          "tasks/half-made/instruction.md": "No task.toml.\n",
        },
        ["-e", sandbox],
        user(),
        LEAST_AUDIT,
      );
      expect(verdicts(document)).toEqual({
        easy: "fail nop-passes",
        gone: "skipped",
        "half-made": expect.stringMatching(/^fail /),
        "no-reward": "fail oracle-error",
        "søund one": "pass",
        wrong: "fail oracle-fails",
      });
      expect([code, document.verdict, document.pr]).toEqual([1, "fail", 1]);
      expect(document.tasks.find(({ name }) => name === "half-made").trials).toEqual([]);
      expect(gateOutputSchema.parse(document)).toEqual(
        JSON.parse(readFileSync(join(document.runDir, "result.json"), "utf8")),
      );
    });

    it("gives four gates at once on one repository each their own pull request's result", async () => {
      const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...noAudit });
      const numbers = [1, 2, 3, 4];
      const heads = numbers.map((n) =>
        upstream.openPullRequest(n, task(`task-${n}`, rewards(n % 2 ? 1 : n / 10, 0))),
      );
      const clone = upstream.fork(task("only-in-fork")).clone({ upstream });
      const me = user();
      const results = await Promise.all(
        numbers.map((n) => me.json("gate", "--repo", clone.path, "--pr", String(n), "-e", sandbox)),
      );
      expect(
        results.map(({ code, document: { pr, headSha, tasks } }) => [
          code,
          pr,
          headSha,
          tasks.map((t) => [t.name, t.trials[0].reward]),
        ]),
      ).toEqual(numbers.map((n) => [n % 2 ? 0 : 1, n, heads[n - 1], [[`task-${n}`, n % 2 ? 1 : n / 10]]]));
    });

    it("gates the tasks on a base image that the pull request changes, built from its head", async () => {
      const onBase = {
        "environment/Dockerfile": "FROM base\nWORKDIR /app\n",
        "solution/solve.sh": "#!/bin/bash\ncp /seed answer.txt\n",
      };
      const { document } = await gate(
        {
          "benchgate.yaml": "images: { base: { build: { dockerfile: docker/Dockerfile } } }",
          "docker/Dockerfile": `${taskFiles()["environment/Dockerfile"]}COPY docker/seed /seed\n`,
          "docker/seed": "42\n",
          ...task("on-base", onBase),
          ...task("apart"),
        },
        { "docker/seed": "41\n" },
        ["-e", sandbox],
      );
      expect(verdicts(document)).toEqual({ "on-base": "fail oracle-fails" });
    });
  });
}

describeWith([namespaces], "a gate's rules", () => {
  const local = ["-e", "local"];

  it("does not take 2 for a pass, forgives rounding, and warns of a nop over 0", async () => {
    const change = {
      ...task("two", rewards(2, 0)),
      ...task("sum", rewards(0.9999999999999999, 0)),
      ...task("some", rewards(1, 0.2)),
    };
    expect(verdicts((await gate({}, change, local)).document)).toEqual({
      two: "fail reward-range",
      sum: "pass",
      some: "pass nop-scores",
    });
  });

  it("takes its settings from the base branch or --config, never from the pull request", async () => {
    const lenient = { "benchgate.yaml": "gate: { oracleMin: 0.5 }" };
    const partial = task("partial", rewards(0.8, 0));
    expect((await gate({}, { ...partial, ...lenient }, local)).code).toBe(1);
    expect((await gate(lenient, partial, local)).code).toBe(0);
    const me = user();
    writeFiles(me.cwd, { "benchgate.yaml": withoutAudit(lenient["benchgate.yaml"]) });
    expect((await gate({}, partial, [...local, "--config", "benchgate.yaml"], me)).code).toBe(0);
  });

  it("does not put a file that the pull request deletes in the sandbox", async () => {
    const leaky = task("t", {
      "environment/Dockerfile": `${taskFiles()["environment/Dockerfile"]}COPY . .\n`,
      "environment/answer.txt": "42\n",
    });
    expect((await gate({}, leaky, local)).document.verdict).toBe("fail");
    const { document } = await gate(leaky, { "tasks/t/environment/answer.txt": null }, local);
    expect(document.tasks).toMatchObject([{ change: "modified", verdict: "pass" }]);
  });

  it("shows a task only the host's variables that the configuration lists", async () => {
    const reading = (template, expected) => ({
      "task.toml": `[solution]\nenv = { SEEN = "${template}" }\n`,
      "solution/solve.sh": `#!/bin/bash\n[ "$SEEN" = ${expected} ] && echo 42 > answer.txt\n`,
    });
    const { document } = await gate(
      { "benchgate.yaml": "gate: { variables: [SHARED] }" },
      {
        ...task("listed", reading("${SHARED}", "yes")),
        ...task("unlisted", reading("${PRIVATE}", "secret")),
        ...task("default", reading("${PRIVATE:-none}", "none")),
      },
      local,
      user({ SHARED: "yes", PRIVATE: "secret" }),
    );
    expect(verdicts(document)).toEqual({
      listed: "pass",
      unlisted: "fail variable-not-allowed",
      default: "pass",
    });
  });

  it("skips the oracle of a task that declares none, only if the configuration allows", async () => {
    const change = task("t", {
      "task.toml": "[metadata.benchgate]\nno_oracle = true\n",
      "solution/solve.sh": null,
    });
    expect(verdicts((await gate({}, change, local)).document)).toEqual({ t: "fail oracle-required" });
    const { document } = await gate(
      { "benchgate.yaml": "gate: { allowNoOracle: true, agents: [] }" },
      change,
      local,
    );
    expect(document.tasks).toMatchObject([
      { verdict: "pass", trials: [{ agent: "oracle", status: "skipped" }, { reward: 0 }] },
    ]);
  });

  it("runs further agents only on tasks that passed, and cannot judge a task that one leaves unscored", async () => {
    const me = user();
    writeFiles(me.cwd, {
      "down.mjs": `export default { name: "p", apiVersion: 1, agents: [{ name: "down", description: "", create: () => ({ version: "1", run() { throw new Error("no service"); } }) }] };`,
    });
    const change = { ...task("sound"), ...task("wrong", rewards(0, 0)) };
    const { code, document } = await gate(
      { "benchgate.yaml": "retries: 0" },
      change,
      [...local, "--plugin", "down.mjs", "--agents", "down:m"],
      me,
    );
    expect(
      document.tasks.map(({ verdict, trials }) => [verdict, trials.map(({ agent }) => agent).join()]),
    ).toEqual([
      ["error", "oracle,nop,down"],
      ["fail", "oracle,nop"],
    ]);
    expect([code, document.verdict]).toEqual([3, "error"]);
  });
});

describe("a gate that needs no sandbox", () => {
  const noEngine = () => user({ DOCKER_HOST: "unix:///nonexistent/engine.sock" });

  it("passes a change to no task, saying that there was nothing to test", async () => {
    const { code, document } = await gate(
      task("t"),
      { "tasks/generate.py": "" },
      ["-e", "docker"],
      noEngine(),
    );
    expect([code, document.tasks]).toEqual([0, []]);
    expect(document.notices.join("\n")).toMatch(/tasks\/generate\.py[^]*nothing to test/);
  });

  it("fails a task that lies outside the tasks folder, unless the base branch ignores it", async () => {
    const elsewhere = taskFiles({}, "datasets/t");
    expect(await gate(task("t"), elsewhere, [])).toMatchObject({
      code: 1,
      document: { verdict: "fail", findings: [{ rule: "task-outside", file: "datasets/t/task.toml" }] },
    });
    const { code, document } = await gate({ "benchgate.yaml": "ignorePaths: [datasets]" }, elsewhere, []);
    expect([code, document.notices[0]]).toEqual([0, expect.stringContaining("ignorePaths: datasets/t")]);
  });

  it("says that work is uncommitted, or merged already, and leaves the repository as it was", async () => {
    const clone = makeUpstream(task("t")).clone();
    writeFiles(clone.path, { ...task("new"), "tasks/t/tests/test.sh": "Edited." });
    const before = clone.fingerprint();
    const { document } = await user().json("gate", "--repo", clone.path, "--head", "HEAD", "--base", "main");
    expect(document.notices.join()).toMatch(
      /holds the head already.*uncommitted: tasks\/t\/tests\/test.sh, tasks\/new\/\./,
    );
    expect(clone.fingerprint()).toEqual(before);
  });

  it("refuses benchgate.yml", async () => {
    const misspelt = makeUpstream({ "benchgate.yml": "" });
    expect((await user().run("gate", "--repo", misspelt.path, "--head", "main")).stderr).toContain(
      "Rename it to benchgate.yaml",
    );
  });

  it("only lists tasks in a dry run, as a table or as Markdown", async () => {
    const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...noAudit });
    upstream.commit(task("t"), "topic");
    const args = [
      "gate",
      "--repo",
      upstream.path,
      "--head",
      "topic",
      "--base",
      "main",
      "--dry-run",
      "-e",
      "docker",
    ];
    expect(await noEngine().run(...args)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/tasks\/t +added +skipped/),
    });
    expect((await noEngine().run(...args, "--markdown")).stdout).toContain(
      "| `tasks/t` | added | ➖ skipped |",
    );
  });
});
