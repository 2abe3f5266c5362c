import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { PLUGIN_API_VERSION } from "@benchgate/registry";
import { readTask } from "@benchgate/task";
import { projectRoot } from "#test/cli";
import { tempFolder } from "#test/files";
import { describeWith, harbor, namespaces, root } from "#test/needs";
import {
  benchflow,
  cleanroom,
  FIXTURE,
  instanceFiles,
  loopbackHub,
  programbench,
  python,
  sha256,
  shipped,
} from "./programbench-support.js";

const { BENCHGATE_TEST_PROGRAMBENCH: prefix, BENCHGATE_TEST_PROGRAMBENCH_WHEEL: wheel } = process.env;

function convert(request, env = {}) {
  const benchgate = createBenchgate({ cwd: tempFolder(), home: "home", env });
  return benchgate.convert({ adapter: "programbench", output: "tasks", ...request });
}

const filesIn = (dir) =>
  readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((path) => statSync(join(dir, path)).isFile())
    .sort();
const hashesIn = (dir) => filesIn(dir).map((path) => [path, sha256(readFileSync(join(dir, path)))]);

const HARBOR_LOADS = `
import json, sys
from harbor.models.task.task import Task
configs = [Task(folder).config for folder in sys.argv[1:]]
print(json.dumps([[c.agent.user, c.environment.network_mode.value, c.verifier.network_mode.value] for c in configs]))`;

// The command takes one task and seconds to start, so it runs here in one process.
const BENCHFLOW_CHECKS = `
import contextlib, io, json, sys
from benchflow.cli.main import app
from typer.main import get_command
command, codes = get_command(app), []
for folder in sys.argv[1:]:
    with contextlib.redirect_stdout(io.StringIO()):
        codes.append(command(["tasks", "check", folder, "--sandbox", "docker"], standalone_mode=False) or 0)
print(json.dumps(codes))`;

/** Both sides count a failed build, and a report in which tests are missing, repeated, unlisted and of each status. */
const COUNTED_TESTS = `
import json, logging, sys
from xml.sax.saxutils import quoteattr
from programbench.eval.eval import EvaluationResult, Evaluator, _process_branch_xml
from programbench.utils.load_data import get_active_branches, get_ignored_tests, load_all_instances
logging.disable()
sys.path.insert(0, f"{sys.argv[1]}/${FIXTURE}/tests")
import score

OUTCOMES = ["", "<failure/>", "<error/><error/>", "<skipped/>", "<failure/><error/>", "<system-out/>"]
def report(tests):
    names = tests[::7] + tests[:2] + ["not.listed"]
    cases = "".join(
        "<testcase classname=%s name=%s>%s</testcase>" % (*map(quoteattr, name.rpartition(".")[::2]), OUTCOMES[i % 6])
        for i, name in enumerate(names) if name.isprintable())
    return f"<testsuites><testsuite>{cases}</testsuite></testsuites>"

differing, totals = [], {}
for instance in load_all_instances():
    name, ignored = instance["instance_id"], get_ignored_tests(instance)
    listed = {branch: instance["branches"][branch]["tests"] for branch in get_active_branches(instance)}
    branches = score.active_branches(f"{sys.argv[1]}/{name}/tests/tests.json")
    failed = Evaluator(tests_branches=list(listed), tests_by_branch=listed,
                       from_existing=EvaluationResult(error_code="compile_failed")).run()
    reported = EvaluationResult(test_results=[row for branch, tests in listed.items()
        for row in _process_branch_xml(report(tests), branch, listed, ignored_tests=ignored)[0]])
    for theirs, ours in [
        (reported, [row for branch in branches for row in score.Report(report(branch.tests)).rows(branch)]),
        (failed, [row for branch in branches for row in score.not_run(branch, branch.tests)]),
    ]:
        ours = score.counted(branches, ours)
        if ours != [(row.branch, row.name, row.status) for row in theirs.without_ignored(ignored).test_results]:
            differing.append(name)
    totals[name] = len(ours)
print(json.dumps({"differing": differing, "totals": totals}))`;

describeWith([programbench], "converting all of ProgramBench", () => {
  let cwd, output, benchgate, first, dirs;
  beforeAll(async () => {
    cwd = mkdtempSync(join(tmpdir(), "benchgate-test-"));
    output = join(cwd, "tasks");
    benchgate = createBenchgate({ cwd, home: "home", env: {} });
    first = await benchgate.convert({ adapter: "programbench", source: prefix, output });
    dirs = first.tasks.map(({ path }) => path);
  });
  afterAll(() => rmSync(cwd, { recursive: true, force: true }));

  it("writes 201 tasks, which check passes", async () => {
    expect(first.version).toBe("1.2.5");
    expect(first.tasks.map(({ status }) => status)).toEqual(Array(201).fill("written"));
    const { tasks } = await benchgate.check({ paths: [output] });
    expect(tasks.map(({ ok }) => ok)).toEqual(Array(201).fill(true));
    // One of upstream's tests has a name that looks like a token.
    expect(tasks.flatMap(({ findings }) => findings.map(({ rule }) => rule))).toEqual(["possible-secret"]);
  });

  it("changes no byte when it converts again, from the wheel", async () => {
    const before = hashesIn(output);
    const { tasks } = await convert({ source: wheel, output });
    expect(tasks.map(({ status }) => status)).toEqual(Array(201).fill("unchanged"));
    expect(hashesIn(output)).toEqual(before);
  });

  it("keeps the agent offline, as `agent`, with nothing of the tests in its image or instruction", async () => {
    const id = "abishekvashok__cmatrix.5c082c6";
    const { task } = await readTask(join(output, id));
    expect(task).toMatchObject({
      declaresNoOracle: true,
      environment: { workdir: "/workspace" },
      agent: { user: "agent", network: { mode: "no-network" } },
      verifier: { name: "programbench", user: "root", network: { mode: "public" } },
    });
    expect(task.instruction).not.toContain("cmatrix");
    expect(filesIn(join(task.dir, "environment"))).toEqual(["Dockerfile"]);
    expect(readFileSync(join(task.dir, "environment/Dockerfile"), "utf8")).toBe(
      "FROM programbench/abishekvashok_1776_cmatrix.5c082c6:task_cleanroom_v6\nWORKDIR /workspace\n",
    );
    expect(sha256(readFileSync(join(task.dir, "tests/tests.json")))).toBe(
      sha256(readFileSync(shipped(`tasks/${id}/tests.json`))),
    );
  });

  it("packs the fixture's branch beside its test.sh", () => {
    const listing = execFileSync("tar", ["-tzf", join(output, FIXTURE, "tests/blobs/33128f6b8600.tar.gz")]);
    expect(String(listing)).toBe("eval/run.sh\neval/tests/test_calculator.py\n");
  });

  it("counts the same tests in test.sh as upstream does, for every instance", async () => {
    const { differing, totals } = await python(prefix, COUNTED_TESTS, [output]);
    expect(differing).toEqual([]);
    expect(Object.values(totals).filter((total) => total > 0)).toHaveLength(201);
  });

  it("downloads the pinned wheel where there is no source", async () => {
    const env = { PATH: join(prefix, "bin"), PIP_NO_INDEX: "1", PIP_FIND_LINKS: dirname(wheel) };
    const { tasks } = await convert({ output, include: [FIXTURE] }, env);
    expect(tasks).toMatchObject([{ instance: FIXTURE, status: "unchanged" }]);
  });

  it("refuses a download that is not the pinned wheel", async () => {
    const changed = Buffer.concat([readFileSync(wheel), Buffer.from("\n")]);
    const index = tempFolder({ "programbench-1.2.5-py3-none-any.whl": changed });
    const env = { PATH: join(prefix, "bin"), PIP_NO_INDEX: "1", PIP_FIND_LINKS: index };
    await expect(convert({}, env)).rejects.toMatchObject({
      owner: "infrastructure",
      message: expect.stringContaining("ed7e350eb01cf879"),
    });
  });

  describeWith([harbor], "for Harbor", () => {
    it("gives tasks that its loader reads", async () => {
      const read = await python(process.env.BENCHGATE_TEST_HARBOR, HARBOR_LOADS, dirs);
      expect(read).toEqual(Array(201).fill(["agent", "no-network", "public"]));
    });
  });

  describeWith([benchflow], "for BenchFlow", () => {
    it("gives tasks that `bench tasks check` passes, as it does not an empty folder", async () => {
      const codes = await python(process.env.BENCHGATE_TEST_BENCHFLOW, BENCHFLOW_CHECKS, [
        ...dirs,
        tempFolder(),
      ]);
      expect(codes).toEqual([...Array(201).fill(0), 1]);
    });
  });
});

describeWith([programbench, cleanroom, root, namespaces], "the example job file", () => {
  const LOOK = `id -un; pwd; ./executable 2 + 3; cat README; cat executable || echo unreadable
grep -c : /proc/net/dev; find / \\( -name proc -o -name usr \\) -prune -o -name '*33128f6b8600*' -print -o -name tests.json -print
printf '#!/bin/bash\\necho $(($1 $2 $3))' > calc; echo 'cp calc executable' > compile.sh`;
  const IMAGE = `FROM cleanroom
RUN cp /usr/bin/expr /workspace/executable && chmod 111 /workspace/executable && echo Calculates > /workspace/README`;

  it("converts on first use, and shows the agent the original and its documents alone", async () => {
    let seen;
    const run = async ({ sandbox }) => {
      seen = (await sandbox.exec({ command: ["bash", "-c", LOOK] })).stdout.trim().split("\n");
      return { marks: [] };
    };
    const agents = [{ name: "looks", description: "", create: () => ({ version: "1", run }) }];
    const images = {
      cleanroom: { root: join(process.env.BENCHGATE_TEST_ROOTS, "cleanroom") },
      "programbench/testorg_1776_calculator.abc1234:task_cleanroom_v6": {
        build: { dockerfile: "Dockerfile" },
      },
    };
    const { trials } = await createBenchgate({
      cwd: tempFolder({ "benchgate.yaml": JSON.stringify({ images }), Dockerfile: IMAGE }),
      plugins: [{ name: "test", apiVersion: PLUGIN_API_VERSION, agents }],
    }).run({
      job: join(projectRoot, "examples/jobs/programbench.yaml"),
      overrides: [
        "environment=local",
        "agents.0.name=looks",
        `datasets.0.source=${prefix}`,
        "datasets.0.exclude_task_names=[]",
        'datasets.0.task_names=["testorg__*"]',
      ],
    });
    expect(trials).toMatchObject([{ error: null, reward: 0.5 }]);
    // Its one network interface is the loopback.
    expect(seen).toEqual(["agent", "/workspace", "5", "Calculates", "unreadable", "1"]);
  });
});

describe("converting a checkout of ProgramBench", () => {
  const ID = "acme__tool.1a2b3c4";
  const checkout = (more = {}) =>
    tempFolder({
      "pyproject.toml": '[project]\nname = "programbench"\nversion = "9.1"\n',
      ...instanceFiles(ID, { aa: { tests: ["t"] }, bb: { ignored: true } }),
      ...more,
    });

  it("takes the image from the options, and the version from the checkout", async () => {
    const options = { imageOrg: "localhost:5000/mirror", imageTag: "task_v6" };
    const { version, tasks } = await convert({ source: checkout(), options });
    expect(version).toBe("9.1");
    expect(readFileSync(join(tasks[0].path, "environment/Dockerfile"), "utf8")).toContain(
      "FROM localhost:5000/mirror/acme_1776_tool.1a2b3c4:task_v6\n",
    );
  });

  it("puts the active branches' blobs beside test.sh only if asked to", async () => {
    const hub = await loopbackHub({ [`${ID}/tests/aa.tar.gz`]: "blob" });
    const env = { HF_ENDPOINT: hub.endpoint };
    await convert({ source: checkout() }, env);
    expect(hub.requests).toEqual([]);
    const { tasks } = await convert({ source: checkout(), options: { withBlobs: true } }, env);
    expect(tasks[0].error).toBeNull();
    expect(hashesIn(join(tasks[0].path, "tests/blobs"))).toEqual([["aa.tar.gz", sha256("blob")]]);
  });

  it("reports an instance that has no tests.json, and writes the rest", async () => {
    const source = checkout({ "src/programbench/data/tasks/a__bad.1/task.yaml": "language: c" });
    expect((await convert({ source })).tasks).toMatchObject([
      { status: "error", error: { message: expect.stringMatching(/a__bad\.1\/tests\.json: it is missing/) } },
      { status: "written" },
    ]);
  });

  it.each([
    [".", /holds no programbench\/data\/tasks/],
    ["notes.txt", /notes\.txt is not a wheel/],
  ])("refuses the source %s, which is something else", async (name, message) => {
    await expect(convert({ source: join(tempFolder({ "notes.txt": "text" }), name) })).rejects.toThrow(
      message,
    );
  });
});
