import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash, dockerfile, rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { OWN_IMAGE, tempFolder } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { withRelay } from "#test/relay-agent";
import { reward, stepTask } from "#test/step-tasks";

async function trial(steps, shared = {}, sandbox = "docker") {
  const cwd = tempFolder(stepTask(steps, shared, "task"));
  const { jobDir, trials } = await createBenchgate({ cwd }).run({ path: "task", sandbox, retries: 0 });
  return { ...trials[0], path: (name) => join(jobDir, trials[0].name, name) };
}

const rewardsOf = ({ steps }) => steps.map((step) => step.reward);
const warning = ({ warnings }, wanted) => warnings.find(({ kind }) => kind === wanted)?.message;

for (const { sandbox, needs } of providers) {
  describeWith(needs, `steps on ${sandbox}`, () => {
    it("share a sandbox, but no tests, rewards or logs", async () => {
      const result = await trial(
        {
          one: {
            "solution/solve.sh": bash("echo 1 > count; echo said > /logs/agent/first; chmod 777 /app"),
            "tests/only-one": "",
            "tests/word": "own",
            "tests/test.sh": rewardIf(
              '[ "$(cat count /tests/word /tests/common | xargs) $A $B" = "1 owncommon task task" ]',
            ),
          },
          two: {
            toml: 'artifacts = ["/app/seen"]\nagent.user = "nobody"\nverifier.env = { B = "step" }\nhealthcheck = { command = "grep -q nobody ready", retries = 1 }',
            "workdir/given": "given",
            "workdir/setup.sh": "[[ -f given ]] && id -un > ready",
            "solution/solve.sh": bash(
              "find /tests /logs/verifier /logs/agent -type f ! -name oracle.txt > seen",
            ),
            "tests/test.sh": null,
          },
        },
        {
          toml: 'artifacts = ["/app/count"]\nverifier.env = { A = "task", B = "task" }',
          "tests/word": "shared",
          "tests/common": "common",
          "tests/test.sh": rewardIf(
            '[ "$(cat /tests/word) $A $B" = "shared task step" -a ! -e /tests/only-one ]',
          ),
        },
        sandbox,
      );
      expect(result).toMatchObject({
        error: null,
        reward: 1,
        steps: [
          { name: "one", reward: 1 },
          { name: "two", reward: 1 },
        ],
      });
      expect(readFileSync(result.path("steps/two/artifacts/app/seen"), "utf8")).toBe("");
      const present = [
        "one/agent/first",
        "one/verifier/reward.txt",
        "two/artifacts/app/count",
        "two/agent/trajectory.json",
      ];
      expect(present.filter((path) => !existsSync(result.path(`steps/${path}`)))).toEqual([]);
      expect(["agent", "steps/two/agent/first"].filter((path) => existsSync(result.path(path)))).toEqual([]);
    });
  });
}

describeWith([engine], "a trial of steps", () => {
  it("stops under min_reward, and says what the mean leaves out", async () => {
    const result = await trial({
      a: {},
      b: { toml: "min_reward = 0.6", "tests/test.sh": reward(0.5) },
      c: {},
    });
    expect([result.reward, rewardsOf(result)]).toEqual([0.75, [1, 0.5]]);
    expect(warning(result, "steps-not-run")).toMatch(/did not run: c\..*2 of 3/);
  });

  it("has no score after an error in a step's tests", async () => {
    const result = await trial({ a: {}, b: { "tests/test.sh": bash("true") }, c: {} });
    expect(result).toMatchObject({
      status: "error",
      reward: null,
      error: { kind: "reward-missing", owner: "task" },
    });
    expect(result.error.message).toContain('In the step "b"');
    expect(rewardsOf(result)).toEqual([1, null]);
  });

  it("gives each step its own verifier sandbox and network", async () => {
    const proxy =
      "exec 3<>/dev/tcp/127.0.0.1/23128; printf 'CONNECT example.test:9 HTTP/1.1\\r\\n\\r\\n' >&3; head -1 <&3";
    const result = await trial(
      {
        apart: {
          toml: 'artifacts = ["/app/out"]\nverifier.environment_mode = "separate"\nagent = { network_mode = "allowlist", allowed_hosts = ["example.invalid"] }',
          "solution/solve.sh": bash(`touch out other; ${proxy}`),
          "tests/Dockerfile": dockerfile("COPY real.sh /tests/test.sh"),
          "tests/test.sh": null,
          "tests/real.sh": rewardIf("[ -e out -a ! -e other ]"),
        },
        within: {
          "solution/solve.sh": bash(proxy.replace(":9 ", ":7 ")),
          "tests/test.sh": rewardIf("[ -e other ]"),
        },
      },
      { toml: 'environment.network_mode = "no-network"' },
    );
    expect([result.error, rewardsOf(result)]).toEqual([null, [1, 1]]);
    expect(readFileSync(result.path("network.log"), "utf8")).toMatch(
      /not in allowed_hosts[^]*this phase has no network/,
    );
  });

  it("has one budget and one total, and a trajectory for each step", async () => {
    const files = {
      ...stepTask({ a: {}, b: {}, c: {} }, {}, "task"),
      "benchgate.yaml": "budget: { trialTokens: 3500 }",
    };
    const { benchgate } = await withRelay(files, (instruction) => `: ${instruction}`);
    const { jobDir, trials } = await benchgate.run({
      path: "task",
      agent: "relay",
      sandbox: "docker",
      retries: 0,
    });
    expect(trials[0]).toMatchObject({
      reward: 1,
      marks: [{ kind: "budget-spent" }],
      usage: { requests: 2, inputTokens: 2000 },
      steps: [
        { reward: 1, usage: { requests: 1 } },
        { reward: 1, usage: { requests: 1 } },
        { marks: [{ kind: "budget-spent" }] },
      ],
    });
    const { steps } = JSON.parse(
      readFileSync(join(jobDir, trials[0].name, "steps/b/agent/trajectory.json"), "utf8"),
    );
    expect(steps.map(({ message }) => message)).toEqual(["Do b.\n", ": Do b.\n"]);
  });

  it("counts the steps before a failed setup.sh, which an audit does not let pass", async () => {
    const steps = {
      a: { "solution/solve.sh": bash("touch done"), "tests/test.sh": rewardIf("[ -e done ]") },
      b: { "workdir/setup.sh": "echo broken; exit 3" },
    };
    const cwd = tempFolder({
      ...stepTask(steps, {}, "task"),
      "benchgate.yaml": `${OWN_IMAGE}sandbox: docker\naudit: { repeats: 1 }`,
    });
    const [audited] = (await createBenchgate({ cwd }).audit({ path: "task" })).tasks;
    expect(audited).toMatchObject({ ok: false, error: null, oracleRewards: [1], nopReward: 0, probes: [] });
    expect(audited.mutants.notApplicable).toContain("neither mutants nor probes");
    expect(audited.findings.find(({ rule }) => rule === "oracle-fails").message).toMatch(
      /exited with 3[^]*broken/,
    );
  });
});
