import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { PLUGIN_API_VERSION, defineAgent, definePlugin, defineVerifier } from "@benchgate/registry";
import { tempFolder, writeFiles } from "#test/files";
import { describeWith, namespaces, root } from "#test/needs";
import { STASH } from "../src/programbench/scoring/build.js";
import { verifier as programbenchVerifier } from "../src/programbench/index.js";
import {
  FIXTURE,
  compiling,
  idOf,
  ownBenchmark,
  programbench,
  shell,
  upstreamData,
} from "./own-benchmark.js";
import { ORIGINAL, leaks, ownInstances } from "./own-instances.js";

const ID = idOf("it");
const plugin = (parts) => definePlugin({ name: "test", apiVersion: PLUGIN_API_VERSION, ...parts });
const verifierOptions = (options) => ({ options: { verifiers: { programbench: options } } });
const greeting = { branches: { a: shell({ greets: "./executable | grep hello" }) } };
const warning = (kind, words) => expect.arrayContaining([{ kind, message: expect.stringContaining(words) }]);

function edit(path, from, to) {
  const text = readFileSync(path, "utf8");
  expect(text).toContain(from);
  writeFileSync(path, text.replace(from, to));
}

/** `change` may alter the converted task, or name another submission. */
async function score(instance, settings = {}, change = undefined) {
  const own = ownBenchmark({ it: instance }, settings);
  const task = await own.convert(ID);
  return own.score(task, change?.(task, own.cwd) ?? `run/${ID}/submission.tar.gz`);
}

/** An ordinary run, by an agent that runs `script`. With `original`, the image holds that as its executable. */
async function run(instance, script, { config = {}, original = null, marks = [] } = {}) {
  const scripted = defineAgent({
    name: "scripted",
    description: "Runs a script",
    create: () => ({
      version: "1",
      async run({ sandbox, task }) {
        const result = await sandbox.exec({ command: ["bash", "-ec", script], user: task.agent.user });
        expect(result).toMatchObject({ exitCode: 0 });
        return { marks: [] };
      },
    }),
  });
  const own = ownBenchmark(instance ? { it: instance } : {}, {
    config,
    plugins: [plugin({ agents: [scripted] })],
  });
  const path = await (instance
    ? own.convert(ID)
    : own.convert(FIXTURE, process.env.BENCHGATE_TEST_PROGRAMBENCH));
  if (original) {
    writeFiles(path, { "environment/original": ORIGINAL });
    edit(
      join(path, "environment/Dockerfile"),
      "WORKDIR",
      `COPY --chmod=${original} original /workspace/executable\nWORKDIR`,
    );
  }
  const { trials, headlines } = await own.benchgate.run({ path, agent: "scripted", sandbox: "local" });
  expect(trials[0].marks.map(({ kind }) => kind)).toEqual(marks);
  return { ...trials[0], headlines };
}

describeWith([namespaces, root, programbench], "scoring a ProgramBench submission", () => {
  it("gives the fixture upstream's 3 of 6, warns of the miscount, and leaves a file that upstream loads", async () => {
    const own = ownBenchmark({});
    const task = await own.convert(FIXTURE, process.env.BENCHGATE_TEST_PROGRAMBENCH);
    const trial = await own.score(task, join(upstreamData(), "test_runs/correct", FIXTURE, "submission.zip"));
    expect(trial).toMatchObject({
      reward: 0.5,
      tests: { passed: 3, total: 6 },
      details: { unlistedTests: "count", reruns: true },
      warnings: warning("upstream-miscount", "Corrected, it is 3 of 3"),
    });
    const info = execFileSync(`${process.env.BENCHGATE_TEST_PROGRAMBENCH}/bin/programbench`, [
      "info",
      trial.verifierDir,
    ]);
    expect(String(info)).toMatch(/calculator\S*\s+50\s/);
  });

  it("drops unlisted tests under the later rule, and records the rule", async () => {
    const branches = { a: { ...shell({ listed: "false", unlisted: "true" }), tests: ["listed"] } };
    expect(await score({ branches }, { config: verifierOptions({ unlistedTests: "drop" }) })).toMatchObject({
      tests: { passed: 0, total: 1 },
      details: { unlistedTests: "drop" },
    });
  });

  it("gives 0 and the compiler's words where the build fails", async () => {
    expect(await score(ownInstances["failed-compile"])).toMatchObject({
      status: "scored",
      reward: 0,
      details: { buildError: "compile_failed" },
      logTail: expect.stringContaining("syntax error"),
    });
  });

  it("names the step at which a branch failed, as upstream does", async () => {
    const { submission, branches } = ownInstances["overwritten-link"];
    const blocked = (path) => ({ tests: ["one"], files: { [`${path}/file`]: "" } });
    const trial = await score({
      submission,
      branches: { a: branches.overwritten, b: blocked("executable"), c: blocked("results.xml") },
    });
    const causes =
      "a (executable_hash_mismatch), b (restore_executable_failed), c (clean_stale_results_failed)";
    expect(trial).toMatchObject({
      tests: { passed: 0, total: 3 },
      warnings: warning("branch-failed", causes),
    });
  });

  it("explains the 0 of an archive that git refuses", async () => {
    expect(await score(ownInstances["foreign-owner"])).toMatchObject({
      reward: 0,
      warnings: warning("submission-owner", "--owner 0"),
    });
  });

  it("keeps a folder's links, modes and times", async () => {
    const kept = '[ "$(readlink link) $(stat -c "%a %Y %u" data)" = "/nowhere 640 1000 0" ]';
    const trial = await score({ branches: { a: shell({ kept }) } }, {}, () => {
      const folder = tempFolder({ ...compiling(), data: "" });
      symlinkSync("/nowhere", join(folder, "link"));
      chmodSync(join(folder, "data"), 0o640);
      utimesSync(join(folder, "data"), 1000, 1000);
      return folder;
    });
    expect(trial.reward).toBe(1);
  });

  it("says so if no test could be run again", async () => {
    expect(
      await score({ ...greeting, submission: ownInstances["no-rerun-plugin"].submission }),
    ).toMatchObject({
      details: { reruns: false },
      warnings: warning("no-reruns", "pytest-rerunfailures==16.4"),
    });
  });

  it("compiles with no network, and then installs the rerun plugin with one", async () => {
    const site = join(process.env.BENCHGATE_TEST_ROOTS, "cleanroom/usr/local/lib/python3.11/dist-packages");
    const zip = join(tempFolder(), "wheel.zip");
    const names = ["pytest_rerunfailures.py", "pytest_rerunfailures-16.4.dist-info"].map((name) =>
      join(site, name),
    );
    execFileSync(`${process.env.BENCHGATE_TEST_PROGRAMBENCH}/bin/python`, [
      "-m",
      "zipfile",
      "-c",
      zip,
      ...names,
    ]);
    const wheel = readFileSync(zip);
    const asked = [];
    const server = createServer(({ url }, response) => {
      asked.push(url);
      response.setHeader("content-type", "text/html");
      response.end(
        url.endsWith(".whl") ? wheel : '<a href="/pytest_rerunfailures-16.4-py3-none-any.whl">it</a>',
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const { port } = server.address();
    const submission = compiling(`rm -r /usr/local/lib/python3*/dist-packages/pytest_rerunfailures*
printf '[global]\\nindex-url = http://host.docker.internal:${port}\\ntrusted-host = host.docker.internal\\n' >/etc/pip.conf
! python3 -c 'import urllib.request as r; r.urlopen("http://host.docker.internal:${port}/compile")'`);
    // The proxy would refuse an index on the host, so here the whole trial has an open network.
    const trial = await score({ ...ownInstances["no-rerun-plugin"], submission }, {}, (task) =>
      edit(join(task, "task.toml"), '"no-network"', '"public"'),
    );
    expect(trial).toMatchObject({ reward: 1, details: { reruns: true } });
    expect(asked).not.toContain("/compile");
  });

  const removing = (path) => (task, cwd) =>
    void writeFiles(path.startsWith("blobs") ? cwd : task, { [path]: null });
  it.each([
    ["a missing tests.json", "bad-instance", greeting, removing("tests/tests.json")],
    ["a missing blob", "blob-missing", greeting, removing("blobs")],
    [
      "a broken blob",
      "bad-blob",
      greeting,
      (_, cwd) => void writeFiles(cwd, { [`blobs/${ID}/tests/a.tar.gz`]: "no" }),
    ],
    ["no branch", "no-tests", { branches: {} }],
    ["no test", "no-tests", { branches: { a: shell({}) } }],
    ["an empty report", "report-malformed", { branches: { a: shell({ a: "true" }, ": >eval/results.xml") } }],
    [
      "a link for a report",
      "report-malformed",
      { branches: { a: shell({ a: "true" }, "ln -sf run.sh eval/results.xml") } },
    ],
    [
      "a broken archive",
      "bad-submission",
      greeting,
      (_, cwd) =>
        join(
          writeFiles(cwd, { cut: readFileSync(join(cwd, "run", ID, "submission.tar.gz")).subarray(0, 150) }),
          "cut",
        ),
    ],
    [
      "the task's time-out",
      "verifier-timeout",
      { branches: { a: shell({ hangs: "sleep 600" }) } },
      (task) => edit(join(task, "task.toml"), "timeout_sec = 10800", "timeout_sec = 1"),
    ],
  ])("gives an error and no score for %s", async (_, kind, instance, change = undefined) => {
    expect(await score(instance, {}, change)).toMatchObject({
      status: "error",
      reward: null,
      error: { kind },
    });
  });

  it("stops the other branches when one ends in an error", async () => {
    const branches = { a: shell({ hangs: "sleep 600" }), b: shell({}) };
    const trial = await score({ branches }, { config: verifierOptions({ branchWorkers: 2 }) }, (_, cwd) => {
      writeFiles(cwd, { [`blobs/${ID}/tests/b.tar.gz`]: "no" });
    });
    expect(trial.error.kind).toBe("bad-blob");
  });

  /** The same verifier, but every branch is handed the first one's sandbox, with the executable put back. */
  const sharing = defineVerifier({
    name: "sharing",
    description: "Runs all branches in one sandbox",
    async create(services) {
      const options = { unlistedTests: "count", branchWorkers: 1, maxSubmissionMb: 1 };
      const verifier = await programbenchVerifier.create(services, options);
      const verify = ({ sandboxes, ...context }) => {
        let shared;
        async function start(changes) {
          if (!changes.image) return sandboxes.start(changes);
          const sandbox = (shared ??= await sandboxes.start(changes));
          const dispose = () => sandbox.exec({ command: ["cp", "executable", STASH] });
          return {
            exec: (request) => sandbox.exec(request),
            download: (request) => sandbox.download(request),
            dispose,
          };
        }
        return verifier.verify({
          ...context,
          sandboxes: { start, snapshot: (sandbox) => sandboxes.snapshot(sandbox) },
        });
      };
      return { ...verifier, verify };
    },
  });

  it.each(Object.keys(leaks))(
    "would get the %s instance wrong if its branches shared a sandbox",
    async (name) => {
      expect(await score(leaks[name])).toMatchObject({ reward: 1 });
      const trial = await score(leaks[name], { plugins: [plugin({ verifiers: [sharing] })] }, (task) =>
        edit(join(task, "task.toml"), 'verifier = "programbench"', 'verifier = "sharing"'),
      );
      expect(trial).toMatchObject({ reward: 0.75, failedTests: ["b/alone"] });
    },
  );
});

describeWith([namespaces, root, programbench], "an agent at a ProgramBench task", () => {
  it("solves the fixture, and cannot see its tests", async () => {
    const trial = await run(
      null,
      `[ "$(id -un)" = agent ] && [ ! -e /tests ] && [ ! -e eval ] || exit 1
printf '#!/bin/bash\\necho $(($1 $2 $3))\\n' >calculator; ln -s calculator main; echo 'cp main executable' >compile.sh`,
    );
    expect(trial).toMatchObject({ reward: 0.5, tests: { passed: 3, total: 6 } });
    expect(trial.headlines).toMatchObject([{ figures: { scored: 0 } }]);
  });

  const handIn = "mv executable kept; echo 'cp kept executable' >compile.sh";

  it("earns nothing with a copy of an original whose hash is listed", async () => {
    const { hashes } = ownInstances["copied-original"];
    expect(await run({ ...greeting, hashes }, handIn, { original: 755 })).toMatchObject({ reward: 0 });
    expect(await run(greeting, handIn, { original: 755 })).toMatchObject({
      reward: 1,
      headlines: [{ figures: { mean: 1 / 200, resolved: 1 / 200, scored: 1 } }],
    });
  });

  it("cannot hand in a file that it could not read", async () => {
    expect(await run(greeting, handIn, { original: 711 })).toMatchObject({ status: "scored", reward: 0 });
  });

  it("scores 0 if it locks its working folder", async () => {
    expect(await run(greeting, "chmod 0 /workspace")).toMatchObject({ status: "scored", reward: 0 });
  });

  it("scores 0 for more work than the limit", async () => {
    const config = verifierOptions({ maxSubmissionMb: 1 });
    const trial = await run(greeting, "truncate --size=5M large", { config, marks: ["broke-tests"] });
    expect(trial).toMatchObject({ reward: 0 });
  });

  it("scores 0 where the submission itself spoils the report", async () => {
    const branches = { a: shell({ a: "true" }, "./executable || true") };
    const script = `echo 'printf "#!/bin/sh\\n: >eval/results.xml" >executable; chmod +x executable' >compile.sh`;
    expect(await run({ branches }, script, { marks: ["broke-tests"] })).toMatchObject({ reward: 0 });
  });
});
