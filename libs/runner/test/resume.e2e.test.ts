import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { startScriptedModel } from "@benchgate/testing";
import { built, projectRoot, providers, user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { describeWith, engine, long, namespaces, root } from "#test/needs";
import { containersOf, sleeper } from "#test/processes";
import { startProxy } from "../../sandbox/test/docker-proxy.js";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const outcomes = ({ trials }) => trials.map(({ reward, error }) => error?.kind ?? reward);
const job = (...more) => ["run", "-p", "tasks", "--job-name", "j", ...more];

/** The text of each stored result, by its trial's name. */
function resultsIn(jobDir) {
  const names = existsSync(jobDir) ? readdirSync(jobDir) : [];
  const files = names.map((name) => [name, join(jobDir, name, "result.json")]);
  return Object.fromEntries(
    files.flatMap(([name, file]) => (existsSync(file) ? [[name, readFileSync(file, "utf8")]] : [])),
  );
}

describeWith([namespaces], "resume", () => {
  it("runs what is missing or damaged, and the task's errors only when asked", async () => {
    const me = user();
    writeFiles(me.cwd, {
      ...taskFiles({}, "tasks/a"),
      ...taskFiles({ "tests/test.sh": "#!/bin/bash\n" }, "tasks/b"),
    });
    const { jobDir, trials: before } = (await me.json(...job("-e", "local", "-k", "3"))).document;
    rmSync(join(jobDir, before[0].name), { recursive: true });
    writeFileSync(join(jobDir, before[2].name, "result.json"), "");
    const ranAgain = ({ trials }) =>
      trials.flatMap((trial, n) => (trial.startedAt === before[n].startedAt ? [] : [n]));

    const { code, document } = await me.json("resume", "jobs/j");
    expect([code, ranAgain(document), outcomes(document)]).toEqual([1, [0, 2], outcomes({ trials: before })]);
    expect(document.trials.map(({ id }) => id)).toEqual(before.map(({ id }) => id));
    expect(readJson(jobDir, "result.json")).toMatchObject({
      finished_at: expect.any(String),
      stats: { n_completed_trials: 6, n_errored_trials: 3 },
    });
    expect((await me.json(...job("-k", "3", "-n", "1"))).document.trials).toEqual(document.trials);
    expect(ranAgain((await me.json("resume", jobDir, "--task-errors")).document)).toEqual([0, 1, 2, 3, 5]);
  });

  it("refuses a changed task, model or setting by name, and finishes once the budget is raised", async () => {
    const model = await startScriptedModel({ script: () => ({ text: "```python\npass\n```" }) });
    onTestFinished(() => model.close());
    const me = user(model.env);
    writeFiles(me.cwd, { ...taskFiles({}, "tasks/a"), "benchgate.yaml": "budget: { runUsd: 0.000001 }\n" });
    const paid = job("-e", "local", "-a", "one-shot");
    const first = await me.json(...paid);
    expect([first.code, outcomes(first.document)]).toEqual([3, ["budget-spent"]]);
    expect(first.stderr).toContain("benchgate resume jobs/j");

    const refusal = async (...args) => {
      const { code, document } = await me.json(...args);
      expect([code, document.error.kind]).toEqual([2, "job-changed"]);
      return document.error.message;
    };
    expect(await refusal(...paid, "-m", "gemini-2.5-pro")).toMatch(
      /gemini-3-flash-preview before, .*gemini-2.5-pro now/,
    );
    const config = readFileSync(join(me.cwd, "jobs/j/config.json"), "utf8");
    writeFiles(me.cwd, { "jobs/j/config.json": config.replace("gemini-3-flash-preview", "gemini-2.5-pro") });
    expect(await refusal("resume", "jobs/j")).toContain("gemini-2.5-pro in the job's config.json");
    writeFiles(me.cwd, {
      "jobs/j/config.json": config,
      "tasks/a/instruction.md": "Write 43 to /app/answer.txt.\n",
    });
    expect(await refusal("resume", "jobs/j")).toContain("changed or are gone: tasks/a.");
    writeFiles(me.cwd, { "tasks/a": null });
    expect(await refusal("resume", "jobs/j")).toContain("changed or are gone: tasks/a.");
    writeFiles(me.cwd, { ...taskFiles({}, "tasks/a"), "benchgate.yaml": "network: off\n" });
    expect(await refusal(...paid)).toContain("The setting network changed");

    expect(model.requests).toEqual([]);
    const resumed = await me.json("resume", "jobs/j");
    expect([resumed.code, outcomes(resumed.document), model.requests.length]).toEqual([0, [0], 1]);
  });

  it("refuses a changed base image or variable, but not a new key or its own folder in the task", async () => {
    const env = { JUDGE_KEY: "first-secret", POOL_TOKENS: "first,second", MAX_TOKENS: "16000000" };
    const me = user(env);
    writeFiles(me.cwd, {
      ...taskFiles(
        { "task.toml": '[verifier.env]\nB = "${JUDGE_KEY}"\nC = "${POOL_TOKENS}"\nD = "${MAX_TOKENS}"\n' },
        "tasks/a",
      ),
      "docker/Dockerfile": "FROM debian\n",
      "benchgate.yaml": "images: { base: { build: { dockerfile: docker/Dockerfile, context: docker } } }",
    });
    const args = job("-e", "local", "-o", "tasks/a/jobs", "--ae", "A=${LEVEL}", "-q");
    expect(await me.run(...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("${LEVEL}, which is not set"),
    });
    env.LEVEL = "1";
    expect((await me.run(...args)).code).toBe(0);
    const refusal = async () => (await me.json("resume", "tasks/a/jobs/j")).document.error?.message;
    const stored = readJson(me.cwd, "tasks/a/jobs/j/benchgate.json").outside.variables;
    // Nothing that depends on a secret is stored.
    expect(stored.POOL_TOKENS).toBe(stored.JUDGE_KEY);
    Object.assign(env, { JUDGE_KEY: "second-secret", POOL_TOKENS: "third,fourth" });
    expect(await refusal()).toBeUndefined();
    Object.assign(env, { LEVEL: "2", MAX_TOKENS: "32000000" });
    writeFiles(me.cwd, { "docker/Dockerfile": "FROM debian\nRUN true\n" });
    expect(await refusal()).toMatch(
      /base image base changed.\n.*\{LEVEL\} changed.\n.*\{MAX_TOKENS\} changed/,
    );
  });

  it("refuses a job that is running, and a folder that holds none", async () => {
    const waiting = sleeper();
    const me = user();
    writeFiles(me.cwd, taskFiles({ "solution/solve.sh": `#!/bin/bash\n${waiting.command}\n` }, "tasks/a"));
    me.start(...job("-e", "local"));
    await waiting.started();
    writeFiles(me.cwd, { "jobs/other/notes.txt": "Mine.", "jobs/cut/benchgate.json": "{" });
    const kinds = [];
    for (const args of [
      ["resume", "jobs/j"],
      ["resume", "jobs"],
      ["resume", "jobs/cut"],
      job("-e", "local", "--job-name", "other"),
    ])
      kinds.push((await me.json(...args)).document.error.kind);
    expect([kinds, waiting.count()]).toEqual([["job-running", "bad-job", "bad-job", "job-exists"], 1]);
  });
});

describeWith([engine], "resume after a tag has moved", () => {
  it("refuses by name for a parent or prebuilt image of a trial that is left, until it is put back", async () => {
    const { BENCHGATE_TEST_IMAGE: first, BENCHGATE_TEST_BUSYBOX_IMAGE: other } = process.env;
    const docker = new Docker({ socketPath: process.env.DOCKER_HOST.slice("unix://".length) });
    const repo = `localhost/benchgate-test-${randomUUID()}`;
    const tags = ["parent", "prebuilt"];
    const pointAt = async (image) => {
      for (const tag of tags) await docker.getImage(image).tag({ repo, tag });
    };
    await pointAt(first);
    onTestFinished(async () => {
      for (const tag of tags) await docker.getImage(`${repo}:${tag}`).remove();
    });
    const me = user();
    writeFiles(me.cwd, {
      ...taskFiles({ "environment/Dockerfile": `FROM ${repo}:parent\n` }, "tasks/a"),
      ...taskFiles({ "task.toml": `[environment]\ndocker_image = "${repo}:prebuilt"\n` }, "tasks/b"),
    });
    const { jobDir, trials } = (await me.json(...job("-e", "docker", "-a", "nop", "-k", "2"))).document;
    const refusalWithout = async ({ name }) => {
      rmSync(join(jobDir, name), { recursive: true });
      const { code, document } = await me.json("resume", jobDir);
      expect([code, document.error?.kind]).toEqual([2, "job-changed"]);
      return document.error.message.match(/\w+(?= changed: sha256:)/g);
    };
    await pointAt(other);
    expect(await refusalWithout(trials[0])).toEqual(["parent"]);
    expect(await refusalWithout(trials[1])).toEqual(tags);
    await pointAt(first);
    expect(outcomes((await me.json("resume", jobDir)).document)).toEqual([0, 0, 0, 0]);
  });
});

for (const { sandbox, needs } of providers) {
  const kills = long ? 50 : 5;
  describeWith(needs, `a job on ${sandbox}`, () => {
    it(`survives SIGKILL at ${kills} random moments`, { timeout: long ? 1_800_000 : 240_000 }, async () => {
      const daemon = sleeper();
      const me = user();
      const solution = `#!/bin/bash\n${daemon.command} &\necho 42 > /app/answer.txt\n`;
      writeFiles(me.cwd, taskFiles({ "solution/solve.sh": solution }, "tasks/a"));
      const jobDir = join(me.cwd, "jobs/j");
      const attempts = kills * (sandbox === "local" ? 8 : 4);
      const args = () =>
        existsSync(join(jobDir, "benchgate.json"))
          ? ["resume", jobDir]
          : job("-e", sandbox, "-k", `${attempts}`, "-n", "2");
      const moments = fc.sample(
        fc.record({ results: fc.nat(2), ms: fc.noBias(fc.nat(sandbox === "local" ? 400 : 900)) }),
        { seed: 7, numRuns: kills },
      );
      let recorded = {};
      let killed = 0;
      for (const { results, ms } of moments) {
        const { child, ended } = me.start(...args());
        const enough = Object.keys(recorded).length + results;
        await vi.waitUntil(() => Object.keys(resultsIn(jobDir)).length >= enough || child.exitCode !== null, {
          timeout: 100_000,
          interval: 20,
        });
        await sleep(results === 0 ? ms : ms / 4);
        child.kill("SIGKILL");
        if ((await ended).code === null) killed += 1;
        const now = resultsIn(jobDir);
        expect(now).toMatchObject(recorded);
        recorded = now;
      }
      const { code, document } = await me.json(...args());
      const final = resultsIn(jobDir);
      expect([killed, code, outcomes(document)]).toEqual([kills, 0, Array(attempts).fill(1)]);
      expect(final).toMatchObject(recorded);
      expect(Object.keys(final).sort()).toEqual(document.trials.map(({ name }) => name).sort());
      expect(
        readdirSync(jobDir)
          .filter((name) => !(name in final))
          .sort(),
      ).toEqual(["benchgate.json", "config.json", "job.log", "lock.json", "result.json"]);
      const { id, stats } = readJson(jobDir, "result.json");
      expect([stats.n_completed_trials, await containersOf(id), readdirSync(join(me.home, "live"))]).toEqual([
        attempts,
        [],
        [],
      ]);
      await vi.waitUntil(() => daemon.count() === 0, 30_000);
    });
  });
}

describeWith([namespaces, root], "a full disk", () => {
  /** Runs the job, makes room, and resumes it, with the home and the jobs on a small disk that only they see. */
  function onSmallDisk(files) {
    const cwd = tempFolder({ ...files, "disk/.keep": "" });
    const script = `mount -t tmpfs -o size=24m tmpfs disk
      "$@" run -p tasks -e local -n 1 -k 3 -o disk --job-name j --json >first.json; echo $?
      mount -o remount,size=900m disk && "$@" resume disk/j --json >second.json; echo $?`;
    const env = { ...process.env, BENCHGATE_HOME: join(cwd, "disk/home") };
    const { stdout } = spawnSync(
      "unshare",
      ["--mount", "sh", "-c", script, "sh", process.execPath, built()],
      { cwd, env, encoding: "utf8" },
    );
    return {
      codes: stdout.trim().split("\n"),
      first: readJson(cwd, "first.json"),
      second: readJson(cwd, "second.json"),
    };
  }

  it("starts no trial where too little is free", () => {
    const { codes, first, second } = onSmallDisk(taskFiles({}, "tasks/a"));
    expect([codes, outcomes(first), outcomes(second)]).toEqual([
      ["3", "0"],
      Array(3).fill("disk-full"),
      [1, 1, 1],
    ]);
    expect(first.trials[0].error.message).toMatch(/disk.* has \d+ MB free, and trials need 200 MB/);
  });

  it("is an error and no 0 when it fills in mid-trial, and resume completes the job", () => {
    const solution = "#!/bin/bash\nhead -c 40000000 /dev/zero > /app/big && echo 42 > /app/answer.txt\n";
    const files = {
      ...taskFiles({}, "tasks/a"),
      ...taskFiles({ "solution/solve.sh": solution }, "tasks/b"),
      "benchgate.yaml": "capacity: { minFreeDiskMb: 0 }\n",
    };
    const { codes, first, second } = onSmallDisk(files);
    expect([codes, outcomes(second)]).toEqual([["3", "0"], Array(6).fill(1)]);
    expect(outcomes(first)).toEqual([1, ...Array(5).fill("disk-full")]);
    expect(second.trials[0]).toEqual(first.trials[0]);
  });
});

describeWith([engine], "an engine that dies in mid-job", () => {
  async function dieAndResume(address, die, revive) {
    const env = { DOCKER_HOST: address };
    const me = user(env);
    writeFiles(me.cwd, taskFiles({}, "tasks/a"));
    const jobDir = join(me.cwd, "jobs/j");
    const first = me.start(...job("-e", "docker", "-k", "8", "-n", "2", "--json"));
    await vi.waitUntil(() => Object.keys(resultsIn(jobDir)).length >= 1, { timeout: 100_000, interval: 20 });
    die();
    const { code, stdout } = await first.ended;
    const before = JSON.parse(stdout);
    expect([code, new Set(outcomes(before))]).toEqual([3, new Set([1, "engine-unreachable"])]);
    expect(before.trials.at(-1).phases).toEqual([]);

    env.DOCKER_HOST = revive();
    const { document } = await me.json("resume", jobDir);
    expect(outcomes(document)).toEqual(Array(8).fill(1));
    expect(document.trials).toEqual(
      expect.arrayContaining(before.trials.filter(({ reward }) => reward === 1)),
    );
    return readJson(jobDir, "result.json").id;
  }

  it("stops the job by name when the connection goes, and resume completes it", async () => {
    const proxy = await startProxy();
    expect(
      await containersOf(await dieAndResume(proxy.host, proxy.die, () => process.env.DOCKER_HOST)),
    ).toEqual([]);
  });

  if (long) {
    it("does the same when its processes are killed", { timeout: 600_000 }, async () => {
      const env = { PATH: process.env.PATH, BENCHGATE_ENGINE_DIR: tempFolder() };
      const script = (name, ...args) =>
        execFileSync(join(projectRoot, "scripts", name), args, { env, encoding: "utf8" }).trim();
      onTestFinished(() => void script("engine.sh", "stop"));
      env.DOCKER_HOST = script("engine.sh", "start");
      script("test-images.sh", process.env.BENCHGATE_TEST_ROOTS);
      await dieAndResume(
        env.DOCKER_HOST,
        () => script("engine.sh", "stop"),
        () => script("engine.sh", "start"),
      );
      const left = execFileSync("curl", [
        "-s",
        "--unix-socket",
        env.DOCKER_HOST.slice(7),
        "http://engine/containers/json?all=1",
      ]);
      expect(JSON.parse(left.toString())).toEqual([]);
    });
  }
});
