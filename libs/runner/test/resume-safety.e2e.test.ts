import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { PLUGIN_API_VERSION } from "@benchgate/registry";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces } from "#test/needs";
import { fleet, servers } from "../../fleet/test/fleet.js";
import { serve } from "../../git-runner/test/server.js";

const forget = (jobDir, { name }) => rmSync(join(jobDir, name), { recursive: true });
const rewards = ({ trials }) => trials.map(({ reward, error }) => reward ?? error.kind);

function pluginOf({ agent = "1", verifier = "1", run = async () => ({ marks: [] }) } = {}) {
  const verify = async () => ({ reward: 1 });
  return {
    name: "own",
    version: verifier,
    apiVersion: PLUGIN_API_VERSION,
    agents: [{ name: "own", description: "Does nothing", create: () => ({ version: agent, run }) }],
    verifiers: [{ name: "own", description: "Gives 1", create: () => ({ verify }) }],
  };
}

function setUp(files) {
  const [cwd, home] = [tempFolder({ "benchgate.yaml": "verifier: own", ...files }), tempFolder()];
  return (plugin) => createBenchgate({ cwd, home, plugins: [pluginOf(plugin)] });
}

describeWith([namespaces], "resume", () => {
  it("refuses another version of an agent or a verifier while it has trials to run", async () => {
    const having = setUp(taskFiles({}, "t"));
    const { jobDir, trials } = await having().run({ path: "t", agent: "own", sandbox: "local", attempts: 2 });
    forget(jobDir, trials[1]);
    await expect(having({ agent: "2" }).resume({ jobDir })).rejects.toThrow("agent own: 1 before, 2 now");
    await expect(having({ verifier: "2" }).resume({ jobDir })).rejects.toThrow("verifier own changed");
    expect(rewards(await having().resume({ jobDir }))).toEqual([1, 1]);
    expect(rewards(await having({ agent: "2", verifier: "2" }).resume({ jobDir }))).toEqual([1, 1]);
  });

  it("finds its tasks from git after a prune, which takes them once the job is finished", async () => {
    const { url } = await serve(makeUpstream(taskFiles({}, "tasks/a")));
    const having = setUp({ "job.json": JSON.stringify({ datasets: [{ repo: url }] }) });
    const stop = new AbortController();
    const interrupted = having({ run: async ({ signal }) => (stop.abort(), signal.throwIfAborted()) });
    const { jobDir } = await interrupted.run({
      job: "job.json",
      agent: "own",
      sandbox: "local",
      signal: stop.signal,
    });
    const prune = async () => {
      const { removed, notices } = await having().prune({ olderThan: "0" });
      return [removed.filter(({ kind }) => kind === "data set").length, notices.join().includes(jobDir)];
    };
    expect(await prune()).toEqual([0, true]);
    expect(rewards(await having().resume({ jobDir }))).toEqual([1]);
    expect(await prune()).toEqual([1, false]);
  });
});

describeWith([servers, engine], "resume on workers", () => {
  it("runs no trial on an image whose tag has moved", async () => {
    const { BENCHGATE_TEST_IMAGE: first, BENCHGATE_TEST_BUSYBOX_IMAGE: other } = process.env;
    const docker = new Docker({ socketPath: process.env.DOCKER_HOST.slice("unix://".length) });
    const repo = `localhost/benchgate-test-${randomUUID()}`;
    await docker.getImage(first).tag({ repo, tag: "latest" });
    onTestFinished(() => docker.getImage(`${repo}:latest`).remove());
    const { flags, worker, client } = await fleet();
    writeFiles(
      client.cwd,
      taskFiles({ "task.toml": `[environment]\ndocker_image = "${repo}:latest"\n` }, "t"),
    );
    const before = await worker();
    const { document } = await client.json(
      "run",
      "-p",
      "t",
      "-e",
      "docker",
      "-a",
      "nop",
      "-k",
      "2",
      ...flags,
    );
    expect(rewards(document)).toEqual([0, 0]);
    forget(document.jobDir, document.trials[1]);
    before.child.kill("SIGTERM");
    await new Promise((resolve) => before.child.once("exit", resolve));

    await docker.getImage(other).tag({ repo, tag: "latest" });
    await worker();
    const resumed = (await client.json("resume", document.jobDir)).document;
    expect(rewards(resumed)).toEqual([0, "job-changed"]);
    expect(resumed.trials[1]).toMatchObject({
      phases: [],
      error: { message: expect.stringContaining(repo) },
    });
  });
});
