import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { sleeper } from "#test/processes";
import { freePort } from "./servers.mjs";
import { fleet, journal, PLUGIN, servers, until, WAITING, waitingTask, wake } from "./fleet.js";

const rewards = ({ trials }) =>
  trials.map(({ task, status, reward, error }) => `${task} ${error?.message ?? status} ${reward}`);

describeWith([servers, engine], "a fleet that fails", () => {
  it("gives the in-process rewards, each once, after a worker, the client and Temporal were killed", async () => {
    const { server, flags, worker, client } = await fleet({ onS3: true, timeoutSec: 8 });
    const nap = sleeper();
    const task = (name, reward) =>
      taskFiles(
        {
          "solution/solve.sh": `#!/bin/bash\n${nap.command}\necho ${reward} > /app/answer.txt\n`,
          "tests/test.sh": "#!/bin/bash\ncat /app/answer.txt > /logs/verifier/reward.txt\n",
        },
        `tasks/${name}`,
      );
    writeFiles(client.cwd, { ...task("a", 1), ...task("b", 0), ...task("c", 0.25), ...task("d", 0.5) });
    const woken = async <T>(ending: Promise<T>) => {
      const timer = setInterval(wake, 200, nap);
      return ending.finally(() => clearInterval(timer));
    };
    const job = ["run", "-p", "tasks", "-e", "docker"];
    const [here, first] = await Promise.all([
      woken(client.json(...job, "--job-name", "here")),
      worker(["-n", "1"]),
      worker(["-n", "2"]),
    ]);
    const killed = client.start(...job, "--job-name", "there", ...flags);
    await nap.started(3);
    first.child.kill("SIGKILL");
    killed.child.kill("SIGKILL");
    await server.kill();
    await server.start();
    const resumed = await woken(client.json("resume", "jobs/there"));

    expect(rewards(here.document)).toEqual(["a scored 1", "b scored 0", "c scored 0.25", "d scored 0.5"]);
    expect([resumed.code, rewards(resumed.document)], resumed.stderr).toEqual([0, rewards(here.document)]);
    const dir = join(client.cwd, "jobs/there");
    const log = readFileSync(join(dir, "job.log"), "utf8");
    for (const { name, reward } of resumed.document.trials) {
      expect(log.split(`${name} scored`)).toHaveLength(2);
      expect(Number(readFileSync(join(dir, name, "verifier/reward.txt"), "utf8"))).toBe(reward);
    }

    // The next worker on that machine removes what the killed one left.
    const live = () => readdirSync(join(first.machine.home, "live"));
    expect(live()).not.toEqual([]);
    await worker([], {}, first.machine);
    expect(live()).toEqual([]);
  }, 300_000);

  it("stops the sandboxes on Ctrl-C, and runs those trials anew on resume", async () => {
    const { flags, worker, client } = await fleet({ timeoutSec: 10 });
    const nap = sleeper();
    writeFiles(
      client.cwd,
      taskFiles({ "solution/solve.sh": `#!/bin/bash\n${nap.command}\necho 42 > /app/answer.txt\n` }, "t"),
    );
    await worker(["-n", "1"]);
    const job = client.start(
      "run",
      "-p",
      "t",
      "-k",
      "2",
      "-e",
      "docker",
      "--job-name",
      "j",
      "--json",
      ...flags,
    );
    await nap.started();
    job.child.kill("SIGINT");
    const { code, stdout } = await job.ended;
    await until(() => nap.count() === 0);
    expect([code, JSON.parse(stdout).trials.map(({ error }) => error.message)]).toEqual([
      130,
      Array(2).fill("Interrupted by SIGINT."),
    ]);

    const timer = setInterval(wake, 200, nap);
    const resumed = await client.json("resume", "jobs/j", ...flags).finally(() => clearInterval(timer));
    expect(rewards(resumed.document)).toEqual(["t scored 1", "t scored 1"]);
  });
});

describeWith([servers], "a fleet's workers and clients", () => {
  it("goes on after the client has left, drains on SIGTERM, and hands back on Ctrl-C", async () => {
    const { flags, worker, client, store } = await fleet();
    const { lines, starts, ...paths } = journal();
    writeFiles(client.cwd, {
      ...waitingTask("a", paths),
      ...waitingTask("b", paths),
      ...waitingTask("c", paths),
    });
    const args = ["-n", "1", "--plugin", PLUGIN];
    const [drained, stopped] = await Promise.all([worker(args), worker(args)]);
    const job = client.start("run", "-p", "tasks", ...WAITING, "-r", "0", "--job-name", "j", ...flags);
    await until(() => starts().length === 2);
    job.child.kill("SIGQUIT");
    expect(await job.ended).toMatchObject({
      code: 129,
      stdout: expect.stringContaining("Left the job to the workers"),
    });

    drained.child.kill("SIGTERM");
    stopped.child.kill("SIGINT");
    expect((await stopped.ended).code).toBe(130);
    expect([drained.child.exitCode, lines().length]).toEqual([null, 3]);
    writeFileSync(paths.until, "");
    expect((await drained.ended).code).toBe(0);
    const last = await worker(args);
    await until(() => last.output.stderr.split("scored 1").length === 3);

    const resumed = await client.json("resume", "jobs/j", "--plugin", PLUGIN, ...flags);
    expect(rewards(resumed.document)).toEqual(["a scored 1", "b scored 1", "c scored 1"]);
    expect(
      starts()
        .map((line) => line.slice(-2))
        .sort(),
    ).toEqual(["w1", "w2", "w3", "w3"]);
    expect(readdirSync(join(store, "runs"), { recursive: true })).toHaveLength(1);
  });

  it("says what is wrong with the server, the bucket, the key or the queue", async () => {
    const { flags, client, env, queue } = await fleet({ onS3: true, timeoutSec: 4 });
    writeFiles(client.cwd, waitingTask("a"));
    async function failure(
      more: string[],
      changes = {},
      command = ["run", "-p", join(client.cwd, "tasks"), ...WAITING],
    ) {
      const caller = user({ ...env, ...changes });
      const { code, document } = await caller.json(...command, ...flags, ...more);
      expect(existsSync(join(caller.cwd, "jobs"))).toBe(false);
      return `${code} ${document.error.message}`;
    }
    const closed = `127.0.0.1:${await freePort()}`;
    expect(
      await Promise.all([
        failure(["--temporal", closed]),
        failure(["--temporal", closed], {}, ["worker"]),
        failure(["--store", "s3://nope/x"]),
        failure([], { AWS_SECRET_ACCESS_KEY: "wrong" }),
        failure(["--namespace", "nope"]),
        failure([]),
      ]),
    ).toEqual([
      expect.stringMatching(`^3 Cannot reach Temporal at ${closed} .*Check --temporal`),
      expect.stringMatching(`^3 Cannot reach Temporal at ${closed}`),
      expect.stringMatching("^2 There is no bucket nope at http://127.0.0.1:"),
      expect.stringMatching("^3 The store s3://bench/.* refused the key .*AWS_SECRET_ACCESS_KEY"),
      expect.stringMatching('^2 Temporal at .* has no namespace "nope"'),
      expect.stringMatching(
        `^3 No worker serves the task queue ${queue} .*Start one: benchgate worker --temporal`,
      ),
    ]);
  });
});
