import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { startScriptedModel } from "@benchgate/testing";
import { expect, it, onTestFinished, vi } from "vitest";
import { built, projectRoot, user } from "#test/cli";
import { DAYTONA_KEY, daytonaNeeds, HttpError, rootFolder, startDaytona } from "#test/daytona/index";
import { shareDownloads } from "#test/downloads";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { describeWith, long, service } from "#test/needs";
import { withRelay } from "#test/relay-agent";
import { idOf, ownBenchmark, programbench, pytest, shell } from "../../adapters/test/own-benchmark.js";
import { ownInstances } from "../../adapters/test/own-instances.js";
import { KEY, SOLVE, call, inOrder } from "../../agents/test/cli-trial.js";

const task = (changes = {}) =>
  taskFiles({ "environment/Dockerfile": "FROM base:1\nWORKDIR /app\n", ...changes }, "task");
const RUN = ["run", "-p", "task", "-e", "daytona"];

async function standIn(settings = {}) {
  const daytona = await startDaytona({ registry: { "base:1": rootFolder("debian") }, ...settings });
  onTestFinished(() => daytona.close());
  return daytona;
}

/** A user with a task, whose model gives these replies. */
async function withModel(replies, config = {}) {
  const model = await startScriptedModel({ script: inOrder(...replies), key: KEY });
  onTestFinished(() => model.close());
  const daytona = await standIn({ hostNetwork: true });
  // A CLI with its own key calls the model from the stand-in's sandbox, whose loopback is its own.
  const host = config.passCredentials ? "host.docker.internal" : "127.0.0.1";
  const modelEnv = Object.entries(model.env).map(([name, value]) => [name, value.replace("127.0.0.1", host)]);
  const me = user({ ...daytona.env, ...Object.fromEntries(modelEnv) });
  writeFiles(me.cwd, { ...task(), "benchgate.yaml": JSON.stringify({ retries: 0, ...config }) });
  shareDownloads(me.home);
  return { me, model };
}

describeWith([...daytonaNeeds, programbench], "ProgramBench on daytona", () => {
  it("gives each test the result that it has on local, and leaves nothing behind", async () => {
    const { submission, branches } = ownInstances["build-state"];
    const leaking = shell(
      { alone: "[ ! -e /tmp/left ]", fails: "./executable | grep bye" },
      "touch /tmp/left",
    );
    const flaky = pytest('def test_second_time(): assert runs("it") == 2\ndef test_never(): assert False');
    const instances = {
      mixed: { submission, branches: { ...branches, b: leaking, c: leaking, d: flaky } },
      ...(long && {
        daemon: ownInstances.daemon,
        "failed-compile": ownInstances["failed-compile"],
        hung: ownInstances.hung,
      }),
    };
    const own = ownBenchmark(instances);
    const ids = Object.keys(instances).map(idOf);
    const daytona = await standIn({
      registry: Object.fromEntries(ids.map((id) => [own.imageOf(id), rootFolder("cleanroom")])),
    });
    const me = user({ ...daytona.env, PROGRAMBENCH_BLOB_DIR: join(own.cwd, "blobs") });
    for (const id of ids) {
      // The oracle puts the submission in place, as an agent would.
      const folder = join(me.cwd, "tasks", id);
      cpSync(await own.convert(id), folder, { recursive: true });
      writeFiles(folder, {
        "solution/it.tar.gz": readFileSync(join(own.cwd, "run", id, "submission.tar.gz")),
        "solution/solve.sh": "#!/bin/sh\ntar -xzf /solution/it.tar.gz -C /workspace --no-overwrite-dir\n",
      });
    }
    writeFiles(me.cwd, {
      "benchgate.yaml": readFileSync(join(own.cwd, "benchgate.yaml")),
      "job.yaml": "environment: { type: local }\nagents: [{ name: oracle }]\ndatasets: [{ path: tasks }]\n",
    });

    async function results(...flags) {
      const { document } = await me.json("run", "-c", "job.yaml", ...flags);
      const trials = document.trials.toSorted((a, b) => a.name.localeCompare(b.name));
      expect(trials.map(({ error }) => error)).toEqual(ids.map(() => null));
      const tests = trials.flatMap(({ name }) => {
        const folder = join(document.jobDir, name, "verifier");
        const id = readdirSync(folder).find((entry) => ids.includes(entry));
        const { test_results } = JSON.parse(readFileSync(join(folder, id, `${id}.eval.json`), "utf8"));
        return test_results.map(({ branch, name, status }) => `${id} ${branch} ${name} ${status}`).sort();
      });
      return {
        sandbox: trials[0].sandbox,
        scores: trials.map(({ reward, tests }) => [reward, tests]),
        tests,
      };
    }
    const [here, there] = await Promise.all([
      results("--job-name", "here"),
      results("--job-name", "there", "--override", "environment=daytona"),
    ]);
    expect(here.sandbox).toBe("local");
    expect(there).toEqual({ ...here, sandbox: "daytona" });
    expect(there.scores).toContainEqual([6 / 9, expect.objectContaining({ passed: 6, total: 9 })]);
    expect(daytona.routes).toContain("POST /sandbox/:id/snapshot");
    expect([daytona.service.boxes.size, daytona.service.snapshots.size]).toEqual([0, 0]);
  }, 600_000);
});

describeWith(
  [...daytonaNeeds, service("the agents' CLIs", "BENCHGATE_TEST_AGENT_CLIS")],
  "model agents on daytona",
  () => {
    it("runs finance-zero with neither key in the sandbox", async () => {
      const code = 'import os\nprint(os.environ)\nopen("answer.txt", "w").write("42")';
      const { me } = await withModel([{ text: `\`\`\`python\n${code}\n\`\`\`` }]);
      const { document } = await me.json(...RUN, "-a", "finance-zero");
      expect(document.trials[0]).toMatchObject({ error: null, reward: 1 });
      const steps = readFileSync(
        join(document.jobDir, document.trials[0].name, "agent/trajectory.json"),
        "utf8",
      );
      expect([
        steps.includes("DAYTONA_SANDBOX_ID"),
        steps.includes(KEY),
        steps.includes(DAYTONA_KEY),
      ]).toEqual([true, false, false]);
    });

    it("lets a CLI in a sandbox without a network reach the gateway, which meters it and keeps the key", async () => {
      const { me, model } = await withModel([call("Bash", { command: `${SOLVE}; env` }), { text: "Done." }]);
      writeFiles(me.cwd, task({ "task.toml": '[environment]\nnetwork_mode = "no-network"\n' }));
      const { document } = await me.json(...RUN, "-a", "claude-code");
      expect(document.trials[0]).toMatchObject({
        error: null,
        reward: 1,
        usage: { requests: model.requests.length },
      });
      const seen = JSON.stringify(model.requests.at(-1).turns);
      expect([seen.includes("DAYTONA_SANDBOX_ID"), seen.includes(KEY)]).toEqual([true, false]);
    }, 600_000);

    it.each(long ? ["claude-code", "gemini-cli"] : ["claude-code"])(
      "runs %s with passCredentials",
      async (agent) => {
        const solve = {
          "claude-code": call("Bash", { command: SOLVE }),
          "gemini-cli": call("run_shell_command", { command: SOLVE }),
        }[agent];
        const { me } = await withModel([solve, { text: "Done." }], { passCredentials: true });
        const { document } = await me.json(
          ...RUN,
          "-a",
          agent,
          ...(agent === "gemini-cli" ? ["-m", "gemini/gemini-3-flash-preview"] : []),
        );
        expect(document).toMatchObject({ trials: [{ error: null, reward: 1 }] });
      },
      600_000,
    );
  },
);

describeWith(daytonaNeeds, "a run on daytona", () => {
  it("that is killed has its sandbox removed by the next", async () => {
    const daytona = await standIn();
    const me = user(daytona.env);
    writeFiles(me.cwd, task({ "solution/solve.sh": "#!/bin/sh\nsleep 900\n" }));
    const { child, ended } = me.start(...RUN, "-a", "oracle");
    await vi.waitUntil(() => daytona.routes.includes("POST /files/bulk-upload"), { timeout: 100_000 });
    child.kill("SIGKILL");
    await ended;
    expect(daytona.service.boxes.size).toBe(1);
    const { document } = await me.json(...RUN, "-a", "nop", "--job-name", "next");
    expect([document.trials[0].reward, daytona.service.boxes.size]).toEqual([0, 0]);
  });

  it("does not repeat a key that Daytona echoes", async () => {
    const daytona = await standIn();
    daytona.fault = () => {
      throw new HttpError(400, `Bad header "Bearer ${DAYTONA_KEY}" for the key dtn_madeup0123`);
    };
    const me = user(daytona.env);
    writeFiles(me.cwd, task());
    const { stdout, stderr } = await me.run(...RUN, "-a", "nop");
    expect(stdout + stderr).toMatch(
      /Bad header "redacted:DAYTONA_API_KEY for the key redacted:DAYTONA_API_KEY/,
    );
    expect(stdout + stderr).not.toMatch(new RegExp(`${DAYTONA_KEY}|madeup0123`));
  });

  it("says how to install the SDK where it is missing", () => {
    const install = tempFolder({ ...task(), "package.json": '{ "type": "module" }' });
    cpSync(dirname(built()), join(install, "dist"), { recursive: true });
    mkdirSync(join(install, "node_modules"));
    for (const name of readdirSync(join(projectRoot, "node_modules")).filter((name) => name !== "@daytona"))
      symlinkSync(join(projectRoot, "node_modules", name), join(install, "node_modules", name));
    const env = { ...process.env, BENCHGATE_HOME: tempFolder(), DAYTONA_API_URL: "http://127.0.0.1:1/api" };
    const { stderr } = spawnSync(process.execPath, ["dist/cli.js", ...RUN, "-a", "nop"], {
      cwd: install,
      env,
      encoding: "utf8",
    });
    const { peerDependencies } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
    expect(stderr).toContain(`npm install @daytona/sdk@${/\d+\.\d+/.exec(peerDependencies["@daytona/sdk"])}`);
  });
});

describeWith(daytonaNeeds, "an agent that wrecks its sandbox on daytona", () => {
  it.each(["kill -9 $PPID", "rm -f /bin/sh /bin/dash /bin/bash"])("scores 0 after %s", async (command) => {
    const daytona = await standIn();
    const { benchgate } = await withRelay(task(), () => command, daytona.env);
    const { trials } = await benchgate.run({ path: "task", agent: "relay", sandbox: "daytona" });
    expect(trials).toMatchObject([{ error: null, reward: 0, marks: [{ kind: "broke-tests" }] }]);
  });
});
