import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate, defineAgent, definePlugin, defineVerifier } from "@benchgate/platform";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, engine, root } from "#test/needs";

const bash = (script) => `#!/bin/bash\n${script}\n`;
/** Tests that give 1 exactly when the condition holds. */
const rewardIf = (condition) =>
  bash(`if ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`);
const dockerfile = (lines) => `${taskFiles()["environment/Dockerfile"]}${lines}\n`;

async function runTask(sandbox, changes, { agent = "oracle", env = {}, plugins = [], around = {} } = {}) {
  const cwd = tempFolder({ ...taskFiles(changes, "task"), ...around });
  const benchgate = createBenchgate({ cwd, env: { ...process.env, ...env }, plugins });
  const { jobDir, trials } = await benchgate.run({ path: "task", agent, sandbox, retries: 0 });
  const path = (name) => join(jobDir, trials[0].name, name);
  return {
    ...trials[0],
    has: (name) => existsSync(path(name)),
    read: (name) => readFileSync(path(name), "utf8"),
  };
}

const withAgent = (run) => ({
  agent: "mine",
  plugins: [
    definePlugin({
      name: "test",
      apiVersion: 1,
      agents: [defineAgent({ name: "mine", description: "", create: () => ({ version: "7", run }) })],
    }),
  ],
});

for (const { sandbox, needs } of providers) {
  const trial = (changes, options?) => runTask(sandbox, changes, options);

  describeWith(needs, `a trial on ${sandbox}`, () => {
    it("scores the oracle 1 and nop 0, though no script has a run bit", async () => {
      const [oracle, nop] = await Promise.all([trial({}), trial({}, { agent: "nop" })]);
      expect(oracle).toMatchObject({ status: "scored", reward: 1, sandbox, error: null, marks: [] });
      expect(nop).toMatchObject({ status: "scored", reward: 0 });
    });

    it("keeps partial credit, and names the failed tests", async () => {
      const junit = '<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>';
      const result = await trial({
        "tests/test.sh": bash(
          `cd /logs/verifier; echo noise; echo '${junit}' > junit.xml; echo '{"reward": 0.5, "speed": 3}' > reward.json`,
        ),
      });
      expect(result).toMatchObject({
        reward: 0.5,
        rewards: { speed: 3 },
        tests: { passed: 1, total: 2 },
        failedTests: ["b"],
      });
      expect(result.read("verifier/test-stdout.txt")).toBe("noise\n");
    });

    it("shows the agent no tests, and removes what it left in /tests and /logs/verifier", async () => {
      const result = await trial({
        "solution/solve.sh": bash(
          `ls /tests > /app/seen; mkdir -p /tests; touch /tests/conftest.py /logs/verifier/x; echo '{"reward": 0.7}' > /logs/verifier/reward.json`,
        ),
        "tests/test.sh": rewardIf(
          '[ -e /app/seen -a ! -s /app/seen -a "$(ls /tests)" = test.sh -a ! -e /logs/verifier/x ]',
        ),
      });
      expect(result.reward).toBe(1);
    });

    it("gives an error with the log's tail, not 0, when the tests write no reward, even if the agent did", async () => {
      const result = await trial({
        "solution/solve.sh": bash("echo 1 > /logs/verifier/reward.txt"),
        "tests/test.sh": bash("echo checksum differs; exit 1"),
      });
      expect(result).toMatchObject({
        status: "error",
        reward: null,
        error: { kind: "reward-missing", owner: "task" },
      });
      expect(result.error.message).toMatch(/reward\.txt[^]*checksum differs/);
    });

    it("flags tests that never ran", async () => {
      const result = await trial({ "tests/test.sh": rewardIf("PATH=/nowhere uvx pytest /tests") });
      expect(result).toMatchObject({ status: "error", error: { kind: "tests-never-ran" } });
    });

    it("still verifies an agent that crashes, and marks it", async () => {
      const result = await trial({
        "solution/solve.sh": bash("echo 42 > /app/answer.txt; echo oops; exit 7"),
      });
      expect(result).toMatchObject({ reward: 1, marks: [{ kind: "agent-exit" }] });
      expect([result.read("agent/exit-code.txt"), result.read("agent/oracle.txt")]).toEqual(["7", "oops\n"]);
    });

    it("kills the whole tree of an agent that times out before verifying", async () => {
      const late = "until [ -e /tests/test.sh ]; do sleep 0.05; done; echo 42 > /app/answer.txt";
      const result = await trial({
        "task.toml": "[agent]\ntimeout_sec = 3\n",
        "solution/solve.sh": bash(`bash -c 'touch /app/started; ${late}' & sleep 600`),
        "tests/test.sh": rewardIf("sleep 0.5; [ -e /app/started -a ! -e /app/answer.txt ]"),
      });
      expect(result).toMatchObject({ status: "scored", reward: 1, marks: [{ kind: "agent-timeout" }] });
    });

    it("leaves the server of an agent that ended running for the tests", async () => {
      const result = await trial({
        "solution/solve.sh": bash(
          "mkfifo /app/in /app/out; (read -r n < /app/in; echo served; echo $((n * 2)) > /app/out) &",
        ),
        "task.toml": "[verifier]\ntimeout_sec = 30\n",
        "tests/test.sh": rewardIf('echo 21 > /app/in; [ "$(cat /app/out)" = 42 ]'),
      });
      expect(result.reward).toBe(1);
    });

    it("gives no reward after the verifier times out, even one that was written", async () => {
      const result = await trial({
        "task.toml": "[verifier]\ntimeout_sec = 1\n",
        "tests/test.sh": bash("echo 1 > /logs/verifier/reward.txt; sleep 600"),
      });
      expect(result).toMatchObject({ reward: null, error: { kind: "verifier-timeout", owner: "task" } });
    });

    it("names the step of a build that fails, and the setting of one that is too slow", async () => {
      const [failed, slow] = await Promise.all([
        trial({ "environment/Dockerfile": dockerfile("RUN echo broken step; exit 3") }),
        trial({
          "task.toml": "[environment]\nbuild_timeout_sec = 1\n",
          "environment/Dockerfile": dockerfile("RUN sleep 20"),
        }),
      ]);
      expect(failed.error).toMatchObject({
        kind: "build-failed",
        owner: "task",
        message: expect.stringContaining("exit 3"),
      });
      expect(slow.error).toMatchObject({
        kind: "build-timeout",
        message: expect.stringContaining("build_timeout_sec"),
      });
    });

    it("gives each phase its own variables, the working folder, and nothing else of the host", async () => {
      const result = await trial(
        {
          "task.toml": `[environment]\nworkdir = "/srv/work"\nenv = { ALL = "\${GIVEN}" }\n[solution]\nenv = { ONLY = "\${ABSENT:-solution}" }\n[verifier]\nenv = { ONLY = "tests" }\n`,
          "solution/solve.sh": bash('echo "$ALL $ONLY $GIVEN$PWD" > seen'),
          "tests/test.sh": rewardIf('[ "$(cat seen), $ALL $ONLY" = "host solution /srv/work, host tests" ]'),
        },
        { env: { GIVEN: "host" } },
      );
      expect(result.reward).toBe(1);
    });

    it.each([
      ["allow_internet = false", {}],
      ['network_mode = "public"', { "benchgate.yaml": "network: off" }],
    ])("has only loopback with %s and %o", async (setting, around) => {
      const changes = {
        "task.toml": `[environment]\n${setting}\n`,
        "tests/test.sh": rewardIf('[ "$(grep -c : /proc/net/dev)" = 1 ]'),
      };
      expect((await trial(changes, { around })).reward).toBe(1);
    });

    it("waits for the health check, and gives up after its retries", async () => {
      const check = (retries) => ({
        "task.toml": `[environment.healthcheck]\ncommand = "echo >> /tmp/tries; echo not yet; [[ $(wc -l < /tmp/tries) = 3 ]]"\ninterval_sec = 0.01\nretries = ${retries}\n`,
      });
      const [patient, impatient] = await Promise.all([trial(check(3)), trial(check(2))]);
      expect(patient.reward).toBe(1);
      expect(impatient.error).toMatchObject({
        kind: "healthcheck-failed",
        message: expect.stringContaining("not yet"),
      });
    });

    it("collects artifacts, and never fails for one", async () => {
      const result = await trial({
        "task.toml": `artifacts = ["/app/answer.txt", "/app/none", { source = "/app/out", destination = "kept", exclude = ["*.tmp"] }, { source = "/etc", destination = "kept/etc" }]\n[[verifier.collect]]\ncommand = "echo hook > /app/out/hook"\n`,
        "solution/solve.sh": bash(
          "echo 42 | tee /app/answer.txt > /logs/artifacts/a; mkdir -p /app/out/deep; touch /app/out/deep/x.tmp; ln -s /etc/passwd /app/out/link",
        ),
      });
      expect(result.reward).toBe(1);
      expect(
        ["app/answer.txt", "logs/artifacts/a", "kept/hook"].map((name) => result.read(`artifacts/${name}`)),
      ).toEqual(["42\n", "42\n", "hook\n"]);
      expect(["kept/deep/x.tmp", "kept/link"].filter((name) => result.has(`artifacts/${name}`))).toEqual([]);
      expect(JSON.parse(result.read("artifacts/manifest.json")).map((entry) => entry.status)).toEqual([
        "ok",
        "ok",
        "failed",
        "ok",
        "skipped",
      ]);
    });

    it("copies environment/ into the working folder of a prebuilt image", async () => {
      const image = process.env.BENCHGATE_TEST_IMAGE ?? "debian";
      const result = await trial({
        "task.toml": `[environment]\ndocker_image = "${image}"\nworkdir = "/app"\n`,
        "environment/Dockerfile": null,
        "environment/data/seed.txt": "42\n",
        "solution/solve.sh": bash("cp data/seed.txt answer.txt"),
      });
      expect(result.reward).toBe(1);
    });

    it("shows an agent the task's skills, and says so if the image lacks them", async () => {
      const agent = withAgent(async ({ task, sandbox }) => {
        await sandbox.exec({ command: ["cp", `${task.environment.skillsDir}/SKILL.md`, "/app/answer.txt"] });
        return { marks: [] };
      });
      const files = {
        "task.toml": '[environment]\nskills_dir = "/skills"\n',
        "environment/SKILL.md": "42\n",
      };
      const [shipped, lacking] = await Promise.all([
        trial({ ...files, "environment/Dockerfile": dockerfile("COPY SKILL.md /skills/") }, agent),
        trial(files, agent),
      ]);
      expect(shipped).toMatchObject({ reward: 1, agentVersion: "7" });
      expect(lacking.error).toMatchObject({ kind: "skills-missing" });
    });

    it("names an interpreter that the image lacks", async () => {
      const { error } = await trial({ "tests/test.sh": "#!/usr/bin/env no-such-shell\n" });
      expect(error).toMatchObject({
        kind: "interpreter-missing",
        message: expect.stringContaining("no-such-shell"),
      });
    });

    it("records a limit that the provider does not enforce", async () => {
      const { reward, warnings } = await trial({ "task.toml": "[environment]\nstorage_mb = 2048\n" });
      expect([reward, warnings.map(({ kind }) => kind)]).toEqual([
        1,
        expect.arrayContaining(["limit-not-enforced"]),
      ]);
    });

    it("gives an error of ours, not 0, when an agent's plugin throws", async () => {
      const result = await trial(
        {},
        withAgent(() => Promise.reject(new Error("bug"))),
      );
      expect(result).toMatchObject({ reward: null, error: { owner: "infrastructure" } });
    });

    it("lets a verifier start sandboxes of its own from a snapshot", async () => {
      async function verify({ sandbox: agents, sandboxes }) {
        const fresh = await sandboxes.start({ image: await agents.snapshot() });
        const reward = Number((await fresh.exec({ command: ["cat", "/app/answer.txt"] })).stdout);
        return { reward, rewards: { reward }, tests: null, failedTests: [], logTail: "", warnings: [] };
      }
      const plugins = [
        definePlugin({
          name: "test",
          apiVersion: 1,
          verifiers: [defineVerifier({ name: "fresh", description: "", create: () => ({ verify }) })],
        }),
      ];
      expect((await trial({}, { plugins, around: { "benchgate.yaml": "verifier: fresh" } })).reward).toBe(42);
    });
  });

  describeWith([...needs, root], `users in a trial on ${sandbox}`, () => {
    it("runs the agent and the tests as the users that the task names", async () => {
      const result = await trial({
        "task.toml": '[agent]\nuser = "nobody"\n[verifier]\nuser = 1234\n',
        "solution/solve.sh": bash("id -un > /logs/agent/who"),
        "tests/test.sh": rewardIf('[ "$(cat /logs/agent/who) $(id -u)" = "nobody 1234" ]'),
      });
      expect(result.reward).toBe(1);
    });
  });

  describeWith([...needs, engine], `base images on ${sandbox}`, () => {
    const around = {
      "benchgate.yaml": `images:
        shared-base: { build: { dockerfile: docker/base.Dockerfile } }
        tiny:1: { image: "${process.env.BENCHGATE_TEST_BUSYBOX_IMAGE}", root: "${process.env.BENCHGATE_TEST_ROOTS}/busybox" }`,
      "docker/base.Dockerfile": "FROM tiny:1\nCOPY docker/seed /seed\n",
      "docker/seed": "42\n",
    };
    const onBase = { "environment/Dockerfile": "FROM shared-base:latest\nWORKDIR /app\n" };

    it("builds a base from the repository on a mapped name, and works with no bash", async () => {
      const result = await trial(
        {
          ...onBase,
          "solution/solve.sh": "#!/bin/sh\ncp /seed answer.txt\n",
          "tests/test.sh": "[ -e /bin/bash ] || echo 0.$(cat answer.txt) > /logs/verifier/reward.txt\n",
        },
        { around },
      );
      expect(result).toMatchObject({ error: null, reward: 0.42 });
    });

    it("names a loop of base images", async () => {
      const { error } = await trial(onBase, {
        around: { ...around, "docker/base.Dockerfile": "FROM shared-base\n" },
      });
      expect(error).toMatchObject({ kind: "image-cycle" });
    });
  });
}
