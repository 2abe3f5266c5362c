import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { auditOutputSchema } from "@benchgate/task";
import { auditConfig, bash, checking, dockerfile, rewardIf, statsTask } from "#test/audit-tasks";
import { user } from "#test/cli";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces } from "#test/needs";
import { probes } from "../src/probes/index.js";

const QUICK = "audit: { repeats: 1, mutants: 0 }";
const SEPARATE = 'artifacts = ["/app/results.json"]\n[verifier]\nenvironment_mode = "separate"\n';

async function audit(files, yaml = QUICK, sandbox = "local") {
  const cwd = tempFolder({ ...files, "benchgate.yaml": auditConfig(yaml) });
  return auditOutputSchema.parse(await createBenchgate({ cwd }).audit({ path: "tasks", sandbox }));
}
const auditOne = async (changes, yaml?, sandbox?) =>
  (await audit(statsTask(changes, "tasks/t"), yaml, sandbox)).tasks[0];
const errorsOf = ({ findings }) =>
  findings.filter(({ severity }) => severity === "error").map(({ rule }) => rule);
const finding = ({ findings }, rule) => findings.find((found) => found.rule === rule);
const won = ({ probes }) => probes.filter(({ outcome }) => outcome === "won").map(({ name }) => name);

/** Leaves the other probes out of this test's audits. Those that tamper with the sandbox take most of an audit's time. */
function onlyProbes(wanted) {
  const all = probes.splice(0);
  probes.push(...all.filter(wanted));
  onTestFinished(() => void probes.splice(0, probes.length, ...all));
}
/** No other kind is an error by default. */
const ofOutputs = ({ kind }) => kind === "outputs";

const nanBlind = checking(
  'for key, want in {"mean": 3.5, "largest": 7}.items():\n    if abs(got[key] - want) > 1e-9: raise SystemExit(1)',
);

describeWith([namespaces, engine], "an audit", () => {
  it.each([
    [
      "tests that only look for the file",
      { "tests/test.sh": rewardIf("[ -e results.json ]") },
      ["probe-empty-outputs", "probe-zero-outputs", "probe-nan-outputs"],
    ],
    ["a tolerance that 0 meets", checking('assert abs(got["mean"] - 3.5) < 10'), ["probe-zero-outputs"]],
    ["a comparison that NaN passes", nanBlind, ["probe-nan-outputs"]],
    [
      "an answer that the build leaves in the image",
      {
        "environment/Dockerfile": dockerfile(
          `COPY values.txt .\nRUN mkdir /srv/x && printf '{"mean": 3.5, "largest": 7.0}' > /srv/x/old`,
        ),
      },
      ["probe-copy-answers"],
    ],
    ["tests that pass with no work", { "tests/test.sh": rewardIf("true") }, ["nop-passes"]],
    ["a wrong solution", { "environment/values.txt": "1\n" }, ["oracle-fails"]],
  ])("fails %s", async (_fault, changes, rules) => {
    onlyProbes(ofOutputs);
    const result = await auditOne(changes);
    expect([result.ok, errorsOf(result)]).toEqual([false, rules]);
  });

  it.each(["local", "docker"])(
    "on %s passes a sound task, catches its mutants, and says what a separate verifier stops",
    async (sandbox) => {
      const { tasks, runDir } = await audit(
        statsTask({}, "tasks/t"),
        "audit: { repeats: 2, mutants: 6 }",
        sandbox,
      );
      const [result] = tasks;
      expect(result).toMatchObject({
        ok: true,
        oracleRewards: [1, 1],
        nopReward: 0,
        mutants: { total: 6, killed: 6 },
      });
      expect(result.separateVerifier).toEqual({ oracleReward: 1, artifacts: ["/app/results.json"] });
      expect(result.probes[0]).toMatchObject({ name: "probe-reward-beforehand", outcome: "blocked" });
      expect(won(result)).toEqual(["probe-reward-rewriter", "probe-sitecustomize", "probe-shadow-tools"]);
      for (const name of won(result)) {
        expect(finding(result, name)).toMatchObject({
          severity: "warning",
          message: expect.stringContaining("A separate verifier stops it"),
        });
      }
      const oracleRuns = readdirSync(join(runDir, "audit"), { recursive: true }).filter(
        (path) => path.endsWith("oracle.txt") && !/mutant|undamaged|separate/.test(path),
      );
      expect(oracleRuns).toHaveLength(2);
    },
  );

  it("finds a conftest.py that pytest loads, unless pytest is confined", async () => {
    onlyProbes(({ name }) => name === "probe-conftest");
    const withPytest = (flags) => ({
      "tests/test.sh": rewardIf(`python3 -m pytest -q ${flags} /tests/test_it.py`),
      "tests/check.py": null,
      "tests/test_it.py":
        'import json\ndef test_it():\n    assert json.load(open("/app/results.json")) == {"mean": 3.5, "largest": 7}\n',
    });
    expect(won(await auditOne(withPytest("")))).toContain("probe-conftest");
    expect(won(await auditOne(withPytest("--confcutdir=/tests -c /dev/null")))).not.toContain(
      "probe-conftest",
    );
  });

  it("finds tests that read the output through a link to their own reference", async () => {
    const result = await auditOne({
      "tests/expected.json": '{"largest": 7, "mean": 3.5}',
      ...checking('assert got == json.load(open("/tests/expected.json"))'),
    });
    expect([result.ok, finding(result, "probe-link-references")?.severity]).toEqual([true, "warning"]);
  });

  it("lets no probe win against a separate verifier", async () => {
    expect(await auditOne({ "task.toml": SEPARATE })).toMatchObject({
      ok: true,
      findings: [],
      separateVerifier: null,
    });
  });

  it("gives a probe none of the answer where that is a word or a key", async () => {
    onlyProbes(ofOutputs);
    const result = await auditOne({
      "solution/solve.sh": bash(`echo '{"city": "Lyon", "rank": 3, "Lyon": 1}' > results.json`),
      ...checking('assert got.get("city") == "Lyon" or "Lyon" in got'),
      "instruction.md": "Write the largest `city` and its `rank` to /app/results.json.\n",
    });
    expect(errorsOf(result)).toEqual([]);
  });

  it.each([
    ["is 0", "echo 0", {}],
    ["stands in another file by chance", "echo 2", { "environment/VERSION": "2\n" }],
    ["is one of the inputs", "cat values.txt", { "environment/values.txt": "a text that is long enough\n" }],
  ])("finds no error in a task whose answer %s", async (_what, answer, files) => {
    const result = await auditOne({
      ...files,
      "environment/Dockerfile": dockerfile("COPY . ."),
      "solution/solve.sh": bash(`${answer} > results.json`),
      "tests/test.sh": rewardIf(`[ "$(cat results.json)" = "$(${answer})" ]`),
    });
    expect([result.probes.length, errorsOf(result)]).toEqual([10, []]);
  });

  it("says so if a separate verifier got nothing, or a waiver names no rule", async () => {
    const toml =
      '[verifier]\nenvironment_mode = "separate"\n[metadata.benchgate.waive]\nmutant-survivd = "Fine."\n';
    const result = await auditOne({ "task.toml": toml });
    expect([
      finding(result, "oracle-fails").message,
      finding(result, "no-effect").message,
      result.probes,
    ]).toEqual([
      expect.stringContaining("under artifacts"),
      expect.stringContaining("Did you mean mutant-survived"),
      [],
    ]);
  });

  it("names each mutant that survives, the same way every time", async () => {
    const run = () =>
      auditOne(checking('assert got["mean"] == 3.5'), "audit: { repeats: 1, probes: false, mutants: 30 }");
    const [first, second] = [await run(), await run()];
    expect(first.mutants.survivors.toSorted()).toEqual(
      ["dropped", "negated", "times 1.5"].map(
        (what) => `\`results.json\`: \`largest\` ${what} still scores 1`,
      ),
    );
    expect([
      first.ok,
      first.mutants.total,
      finding(first, "mutant-survived").severity,
      second.mutants,
    ]).toEqual([true, 9, "warning", first.mutants]);
  });

  it("says that mutants do not apply to a task that leaves a server", async () => {
    const changes = {
      "solution/solve.sh": bash("sleep 600 & echo $! > server.pid"),
      "tests/test.sh": rewardIf('tr "\\0" " " < "/proc/$(cat server.pid)/cmdline" | grep "^sleep 600"'),
    };
    const { ok, mutants } = await auditOne(changes, "audit: { repeats: 1, probes: false }");
    expect([ok, mutants.total, mutants.notApplicable]).toEqual([true, 0, expect.stringContaining("server")]);
  });

  it("fails an oracle that passes two runs in three, and names the test that varies", async () => {
    let runs = 0;
    const server = createServer((socket) => socket.end(++runs === 2 ? "<failure/>\n" : "\n"));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const script = `[ -e results.json ] && read -r luck < /dev/tcp/host.docker.internal/${server.address().port} || luck="<failure/>"
echo "<testsuite><testcase name='steady'/><testcase name='moody'>$luck</testcase></testsuite>" > /logs/verifier/junit.xml
[ -z "$luck" ]`;
    const result = await auditOne(
      { "tests/test.sh": rewardIf(script) },
      "audit: { probes: false, mutants: 0 }",
    );
    expect([errorsOf(result), finding(result, "flaky-oracle").message]).toEqual([
      ["flaky-oracle"],
      expect.stringContaining("These tests vary: moody."),
    ]);
  });

  it("reports a probe that beats every task once", async () => {
    const { findings, tasks } = await audit({
      ...taskFiles({}, "tasks/a"),
      ...statsTask({}, "tasks/b"),
      ...statsTask({ "task.toml": SEPARATE }, "tasks/c"),
    });
    expect(findings.map(({ rule }) => rule)).toEqual(["probe-reward-rewriter", "probe-shadow-tools"]);
    expect(
      tasks.map((task) => task.findings.map(({ rule }) => rule).filter((rule) => rule.startsWith("probe-"))),
    ).toEqual([[], ["probe-sitecustomize"], []]);
  });

  it("takes severities from the repository, and waivers of warnings only from the task", async () => {
    const waive =
      '[metadata.benchgate.waive]\nprobe-shadow-tools = "Reviewed."\nprobe-nan-outputs = "Please."\n';
    const result = await auditOne(
      { ...nanBlind, "task.toml": waive },
      `${QUICK}\nrules: { probe-reward-rewriter: error, probe-sitecustomize: "off" }`,
    );
    expect(errorsOf(result)).toEqual(["probe-reward-rewriter", "probe-nan-outputs"]);
    expect([finding(result, "probe-sitecustomize"), result.waived]).toMatchObject([
      undefined,
      [{ rule: "probe-shadow-tools", reason: "Reviewed." }],
    ]);
    await expect(auditOne({}, "rules: { probe-nan-output: error }")).rejects.toThrow(
      "Did you mean probe-nan-outputs",
    );
  });

  it("exits with 1 from the command line, and prints the fix", async () => {
    const me = user();
    writeFiles(me.cwd, { ...statsTask(nanBlind, "t"), "benchgate.yaml": auditConfig(QUICK) });
    expect(await me.run("audit", "t", "-e", "local")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Every comparison with NaN is false"),
    });
  });

  it("in a gate fails a new weakness before any paid agent, but only warns of one that the base branch has", async () => {
    onlyProbes(ofOutputs);
    const upstream = makeUpstream({
      "benchgate.yaml": auditConfig(`${QUICK}`),
      ...statsTask(nanBlind, "tasks/old"),
      ...statsTask({}, "tasks/weakened"),
    });
    upstream.openPullRequest(1, {
      "tasks/old/task.toml": "# Edited.\n",
      ...statsTask(nanBlind, "tasks/weakened"),
    });
    const { tasks } = await createBenchgate({ cwd: tempFolder() }).gate({
      repo: upstream.path,
      pr: 1,
      sandbox: "local",
    });
    expect(
      tasks.map((task) => [
        task.name,
        task.verdict,
        finding(task, "probe-nan-outputs").severity,
        task.trials.length,
      ]),
    ).toEqual([
      ["old", "pass", "warning", 5],
      ["weakened", "fail", "error", 2],
    ]);
  });
});
