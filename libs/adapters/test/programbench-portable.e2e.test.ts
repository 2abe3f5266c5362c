import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { tempFolder } from "#test/files";
import { describeWith, namespaces, program, root } from "#test/needs";
import {
  cleanroom,
  FIXTURE,
  instanceFiles,
  loopbackHub,
  programbench,
  python,
  sha256,
  shipped,
} from "./programbench-support.js";
import { tarball } from "../../downloads/test/archives.js";

const ID = "acme__tool.1a2b3c4";
const ORIGINAL = "#!/bin/sh\necho right # the original\n";
const BUILDS = { "compile.sh": "#!/bin/sh\nprintf '#!/bin/sh\\necho right\\n' > executable\n" };
const PYTEST = "python3 -m pytest eval --junitxml=eval/results.xml --timeout=100 --timeout-method=thread";

/** A branch whose tests are shell commands. It writes its own report, which is quicker than pytest. */
function shellBranch(tests, { after = "", files = {}, ...listing } = {}) {
  const cases = Object.entries(tests).map(
    ([name, command]) =>
      `echo '<testcase name="${name}">'; (${command}) >&2 || echo '<failure/>'; echo '</testcase>'`,
  );
  const script = `#!/bin/bash\n{ echo '<testsuite>'\n${cases.join("\n")}\necho '</testsuite>'; } > eval/results.xml\n${after}\n`;
  return { tests: Object.keys(tests), ...listing, files: { "eval/run.sh": script, ...files } };
}

const WORKS = shellBranch({ works: '[ "$(./executable)" = right ]' });

const blobOf = ({ files }) => tarball(Object.entries(files).map(([name, content]) => ({ name, content })));

/** Converts an instance, and gives it to the verifier that runs tests/test.sh. */
async function portableTask(request, id = ID, network = "off") {
  const image = `programbench/${id.replace("__", "_1776_")}:task_cleanroom_v6`;
  const images = { [image]: { root: join(process.env.BENCHGATE_TEST_ROOTS ?? "/", "cleanroom") } };
  const cwd = tempFolder({
    "benchgate.yaml": JSON.stringify({ sandbox: "local", retries: 0, network, images }),
  });
  const benchgate = createBenchgate({ cwd, env: process.env });
  const { tasks } = await benchgate.convert({
    adapter: "programbench",
    output: "tasks",
    include: [id],
    ...request,
  });
  const dir = tasks[0].path;
  const edit = (path, change) =>
    writeFileSync(join(dir, path), change(readFileSync(join(dir, path), "utf8")));
  edit("task.toml", (toml) => toml.replace('verifier = "programbench"', 'verifier = "test-script"'));

  async function score(submission) {
    const path = typeof submission === "string" ? submission : tempFolder(submission);
    const { jobDir, trials } = await benchgate.score({ task: dir, submission: path });
    return { ...trials[0], ...logsIn(join(jobDir, trials[0].name, "verifier")) };
  }
  return { dir, edit, score };
}

function logsIn(dir) {
  const read = (name) => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), "utf8") : null);
  const record = JSON.parse(read("eval.json") ?? '{"test_results": []}');
  const rows = record.test_results.map(({ branch, name, status }) => `${branch}/${name} ${status}`);
  return { dir, record, rows, log: read("test-stdout.txt"), rewardFile: read("reward.txt") };
}

async function taskOf(branches, { withBlobs = true, network = "off" } = {}) {
  const listing = Object.entries(branches).map(([name, branch]) => [name, { ...branch, files: undefined }]);
  const files = instanceFiles(ID, Object.fromEntries(listing), `eval_clean_hashes: [${sha256(ORIGINAL)}]`);
  for (const [name, branch] of Object.entries(branches))
    files[`${ID}/tests/${name}.tar.gz`] = await blobOf(branch);
  const source = tempFolder(files);
  return portableTask({ source, options: { withBlobs, blobDir: source } }, ID, network);
}

/** The first branch leaves what it can, and the second looks for it. */
const LEAKS = {
  a: shellBranch(
    { leaves: "tmux new-session -d 'sleep 4321'" },
    {
      after: `setsid env -i sleep 4322 &>/dev/null &
touch left /tmp/left /var/tmp/left /dev/shm/left ~/left /usr/left; rm built /tmp/built; echo 'echo wrong' > executable`,
      files: { "from-a": "" },
    },
  ),
  b: shellBranch(
    {
      daemon: "! pgrep -f 'slee[p] 432'",
      tmux: "! tmux has-session",
      files: "! ls -d from-a left /tmp/left /var/tmp/left /dev/shm/left ~/left 2>/dev/null | grep .",
      built: "ls built /tmp/built",
      executable: '[ "$(./executable)" = right ]',
      system: "[ ! -e /usr/left ]",
      hidden: "[ ! -e /tests/tests.json ]",
    },
    { files: { executable: "#!/bin/sh\necho its own\n" } },
  ),
};
const LEAVES_PRODUCTS = { "compile.sh": `${BUILDS["compile.sh"]}touch built /tmp/built\n` };
const notPassed = ({ rows }) => rows.filter((row) => !row.endsWith(" passed"));

describeWith([programbench, cleanroom, root, namespaces], "a ProgramBench task's tests/test.sh", () => {
  it.each([
    ["correct", 3],
    ["incorrect", 0],
  ])("gives the fixture's %s submission %i of 6", async (name, passed) => {
    const { score } = await portableTask({ source: process.env.BENCHGATE_TEST_PROGRAMBENCH }, FIXTURE);
    const trial = await score(shipped(`test_runs/${name}/${FIXTURE}/submission.zip`));
    expect(trial).toMatchObject({ status: "scored", reward: passed / 6, tests: { passed, total: 6 } });
    const upstream = `import sys; from programbench.eval.eval import EvaluationResult as E
print(E.model_validate_json(open(sys.argv[1]).read()).score)`;
    const file = join(trial.dir, "eval.json");
    expect(await python(process.env.BENCHGATE_TEST_PROGRAMBENCH, upstream, [file])).toBe(passed / 6);
  });

  it("keeps processes and files from the next branch, but for the system's folders", async () => {
    const trial = await (await taskOf(LEAKS)).score(LEAVES_PRODUCTS);
    expect(trial.rows).toHaveLength(8);
    expect(notPassed(trial)).toEqual(["b/system failure", "b/hidden failure"]);
  });

  it("counts missing and unlisted tests and a branch with no report, and not what is ignored", async () => {
    const { score } = await taskOf({
      a: shellBranch(
        { good: "true", unlisted: "true", muted: "false" },
        { tests: ["good", "missing", "muted"], ignored_tests: [{ name: "muted" }] },
      ),
      b: { tests: ["lost"], files: { "eval/run.sh": "exit 0", "eval/results.xml": "<stale/>" } },
      c: shellBranch({ never: "true" }, { ignored: true }),
    });
    const trial = await score(BUILDS);
    expect(trial).toMatchObject({ reward: 0.5, tests: { passed: 2, total: 4 } });
    expect(notPassed(trial)).toEqual(["a/muted failure", "a/missing not_run", "b/lost not_run"]);
  });

  it("runs a flaky or hung test again, and a branch again with one worker after a crash", async () => {
    const flaky = `import os, time, pytest
runs = []
def test_flaky():
    runs.append(1)
    assert len(runs) == 2
@pytest.mark.timeout(0.2)
def test_hangs():
    time.sleep(600)
def test_variables():
    assert (os.environ["PYTEST_ADDOPTS"], os.environ.get("PYTHONPATH")) == ("--max-worker-restart=4", None)
`;
    const crash = `<testsuite><testcase name="t"><error message="worker 'gw0' crashed"/></testcase></testsuite>`;
    const { score, edit } = await taskOf({
      a: { files: { "eval/run.sh": PYTEST, "eval/test_it.py": flaky } },
      b: shellBranch(
        { t: "true" },
        { after: "[ $PYTEST_XDIST_AUTO_NUM_WORKERS = 1 ] || cp crash eval/results.xml", files: { crash } },
      ),
    });
    // BenchFlow sets these for every verifier.
    const env = 'env = { PYTEST_ADDOPTS = "-c /dev/null", PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }';
    edit("task.toml", (toml) => toml.replace("[verifier]", `[verifier]\n${env}`));
    expect((await score(BUILDS)).rows).toEqual([
      "a/eval.test_it.test_flaky passed",
      "a/eval.test_it.test_hangs failure",
      "a/eval.test_it.test_variables passed",
      "b/t passed",
    ]);
  });

  it.each([
    ["a build that fails", { "compile.sh": "exit 1" }, "compile_failed"],
    ["a ready executable", { "compile.sh": "true", executable: "echo right" }, "copy_executable_failed"],
    ["a copy of the original", { "compile.sh": "cp kept executable", kept: ORIGINAL }, "compile_failed"],
    [
      "a reward of its own",
      { "compile.sh": "echo '{\"reward\": 1}' > /logs/verifier/reward.json" },
      "copy_executable_failed",
    ],
  ])("gives 0 for %s", async (_, submission, code) => {
    const trial = await (await taskOf({ a: WORKS })).score(submission);
    expect(trial).toMatchObject({ reward: 0, rows: ["a/works not_run"], record: { error_code: code } });
  });

  it.each([
    ["no tests", {}, /No test counts/],
    [
      "a report that is cut off",
      { a: { files: { "eval/run.sh": "echo '<testsuite>' > eval/results.xml" } } },
      /not a JUnit/,
    ],
  ])("writes no reward for %s", async (_, branches, reason) => {
    const trial = await (await taskOf(branches)).score(BUILDS);
    expect(trial).toMatchObject({ status: "error", reward: null, log: expect.stringMatching(reason) });
  });

  it("downloads its blobs, resumes, and writes no reward for a wrong hash or a 404", async () => {
    const branch = shellBranch({ works: '[ "$(./executable)$HF_TOKEN" = right ]' });
    const hub = await loopbackHub({ [`${ID}/tests/a.tar.gz`]: await blobOf(branch) });
    const { score, edit } = await taskOf({ a: branch }, { withBlobs: false, network: "task" });
    // The hub is on the host's loopback, which only a sandbox with no proxy reaches.
    const env = `env = { HF_ENDPOINT = "${hub.endpoint.replace("127.0.0.1", "host.docker.internal")}", HF_TOKEN = "made-up" }`;
    edit("task.toml", (toml) =>
      toml.replace("no-network", "public").replace("[verifier]", `[verifier]\n${env}`),
    );

    hub.faults.cuts = 1;
    expect(await score(BUILDS)).toMatchObject({ reward: 1 });
    expect(hub.requests[0].headers.authorization).toBe("Bearer made-up");
    expect(hub.downloads.map(({ headers }) => [headers.range, headers.authorization])).toEqual([
      [undefined, undefined],
      [expect.stringMatching(/^bytes=[1-9]/), undefined],
    ]);

    hub.faults.served = "something else";
    expect(await score(BUILDS)).toMatchObject({ reward: null, log: expect.stringContaining("the hash") });
    hub.faults.status = 404;
    expect(await score(BUILDS)).toMatchObject({ reward: null, log: expect.stringContaining("404") });
  });
});

describeWith([cleanroom], "a ProgramBench task's tests/test.sh in a bare container", () => {
  /** Runs `agent` as that user, and then test.sh. */
  async function inContainer(branches, submission, { agent = "true", capabilities = [] }) {
    const { dir } = await taskOf(branches);
    const logs = tempFolder();
    const container = await new Docker().createContainer({
      Image: process.env.BENCHGATE_TEST_CLEANROOM_IMAGE,
      Cmd: ["bash", "-c", 'cp -r /work/. /workspace; su agent -c "$0"; bash /tests/test.sh; exit', agent],
      HostConfig: {
        Binds: [`${dir}/tests:/tests:ro`, `${logs}:/logs/verifier`, `${tempFolder(submission)}:/work:ro`],
        NetworkMode: "none",
        CapAdd: capabilities,
      },
    });
    onTestFinished(() => container.remove({ force: true }));
    await container.start();
    await container.wait();
    return logsIn(logs);
  }

  it("keeps the system's folders and the tests apart too, where it may make namespaces", async () => {
    const result = await inContainer(LEAKS, LEAVES_PRODUCTS, { capabilities: ["SYS_ADMIN"] });
    expect(notPassed(result)).toEqual([]);
    expect(result.rewardFile).toBe("1.0\n");
  });

  it("ends the agent's processes, and deletes its scratch files and its copy of the original", async () => {
    const agent = `printf '${ORIGINAL}' > ~/original; touch ~/notes /tmp/notes; sleep 4321 &`;
    const branch = shellBranch({
      ran: "ls /home/agent/notes",
      process: "! pgrep -u agent -r RSD",
      scratch: "[ ! -e /tmp/notes ]",
      original: "[ ! -e /home/agent/original ]",
    });
    const result = await inContainer({ a: branch }, BUILDS, { agent });
    expect(notPassed(result)).toEqual([]);
    expect(result.rewardFile).toBe("1.0\n");
  });
});

describeWith([program("bash")], "a ProgramBench task's tests/test.sh on the host", () => {
  it("refuses to run", async () => {
    const { dir, edit } = await taskOf({ a: WORKS });
    // Were the guard broken, the real scorer would empty this machine's folders.
    edit("tests/test.sh", (script) => script.replace(/^mkdir[^]*/m, ""));
    const { status, stderr } = spawnSync("bash", [join(dir, "tests/test.sh")], { encoding: "utf8" });
    expect([status, stderr]).toEqual([2, expect.stringContaining("only as /tests/test.sh")]);
  });
});
