import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { building, createChecks, FROM, lint, placed, taskWith } from "./lint.js";
import {
  ANALYSIS,
  BUG_FIX,
  FIXED,
  grading,
  noise,
  privateKey,
  PYTEST,
  repository,
  sh,
  SOLVER,
  TESTS,
  TOTALS,
} from "./samples.js";

const IMAGE = "environment/Dockerfile";
const CLONE = "RUN git clone https://example.com/calc.git /app && git checkout 4f2a9c1";
const running = (line) => building(`COPY . .\n${line}`);
const testing = (code) => ({
  "tests/test_outputs.py": `import json, os\nfrom pathlib import Path\n${code}\n`,
});
const fixOnBranch = (repo) => repo.commit({ "calc.py": FIXED }, "next");
const SED = { "solution/solve.sh": sh("sed -i 's/-/+/' /app/calc.py") };
const PATCH = { "solution/solve.sh": sh("git apply /solution/fix.patch") };

/** The fault, its one finding, the change to a sound task, and any settings. */
const FAULTS = [
  [
    "the output is already there, with the right answer",
    `possible-leak ${IMAGE}:3`,
    { "environment/totals.json": TOTALS },
  ],
  [
    "a broad COPY takes the tests",
    `tests-in-image ${IMAGE}:3`,
    { "environment/tests/test_outputs.py": TESTS },
  ],
  [
    "test.sh is copied under another name",
    `tests-in-image ${IMAGE}:3`,
    { "environment/run": grading(PYTEST)["tests/test.sh"] },
  ],
  [
    "a later stage takes the tests from an earlier one",
    `tests-in-image ${IMAGE}:5`,
    {
      [IMAGE]: `FROM debian:12 AS files\nCOPY . /src\n${FROM}COPY --from=files /src /app\n`,
      "environment/checks.py": TESTS,
    },
  ],
  ["the solver is in the image", `solution-in-image ${IMAGE}:3`, { "environment/.old/v2.py": SOLVER }],
  [
    "solve.sh is in the image",
    `solution-in-image ${IMAGE}:3`,
    { "environment/solution/solve.sh": ANALYSIS["solution/solve.sh"] },
  ],
  [
    "the mended file lies beside the broken one",
    `solution-in-image ${IMAGE}:3`,
    {
      ...BUG_FIX,
      "solution/solve.sh": sh("cp /solution/calc.py /app/calc.py"),
      "solution/calc.py": FIXED,
      "environment/repo/calc.py.orig": FIXED,
    },
  ],
  [
    "the answer key is in the image",
    `answers-in-image ${IMAGE}:3`,
    { "environment/data/expected.json": TOTALS },
  ],
  ["the answer key has a dull name", `answers-in-image ${IMAGE}:3`, { "environment/.cache/blob": TOTALS }],
  [
    "the answer key has the output's name, in another folder",
    `answers-in-image ${IMAGE}:3`,
    { "environment/old/totals.json": TOTALS },
  ],
  [
    "the answer key is moved before its folder is removed",
    `answers-in-image ${IMAGE}:3`,
    {
      ...running("RUN mv data/expected.json /opt/ && rm -rf data"),
      "environment/data/expected.json": TOTALS,
    },
  ],
  [
    "the folder is uploaded beside a ready image",
    "answers-in-image environment/expected.json:1",
    {
      "task.toml": '[environment]\ndocker_image = "python:3.13"\n',
      [IMAGE]: null,
      "environment/expected.json": TOTALS,
    },
  ],
  [
    "a file is named like an answer key",
    `possible-leak ${IMAGE}:3`,
    { "environment/answers.csv": "north,1200\n" },
  ],
  [
    "the answer key is in the image, for root alone",
    `possible-leak ${IMAGE}:3`,
    {
      "task.toml": '[agent]\nuser = "agent"\n',
      ...running("RUN chmod 700 private"),
      "environment/private/expected.json": TOTALS,
    },
  ],
  [
    "another branch holds the fix",
    `fix-in-git-history ${IMAGE}:3`,
    () => ({ ...BUG_FIX, ...repository(fixOnBranch) }),
  ],
  [
    "a packed commit that no ref names holds the patch's result",
    `fix-in-git-history ${IMAGE}:3`,
    () => {
      let patch;
      const files = repository((repo) => {
        fixOnBranch(repo);
        patch = `${repo.git("diff", "main", "next")}\n`;
        repo.git("gc", "--quiet");
        repo.git("branch", "-D", "next");
      });
      return { ...BUG_FIX, ...files, ...PATCH, "solution/fix.patch": patch };
    },
  ],
  [
    "the oracle takes the fix from a bundle's branch",
    `fix-in-git-history ${IMAGE}:4`,
    () => ({
      ...BUG_FIX,
      ...building("COPY calc.bundle /tmp/\nRUN git clone /tmp/calc.bundle . && rm /tmp/calc.bundle"),
      "environment/calc.bundle": repository((repo) => {
        fixOnBranch(repo);
        repo.git("bundle", "create", "all", "--all");
      })["environment/repo/all"],
      "solution/solve.sh": sh("git cherry-pick origin/next"),
    }),
  ],
  [
    "a whole clone is set back to before the fix",
    `fix-in-git-history ${IMAGE}:3`,
    { ...BUG_FIX, ...building(CLONE), ...PATCH },
  ],
  [
    "a repository has another branch",
    `possible-git-leak ${IMAGE}:3`,
    () => ({ ...BUG_FIX, ...repository(fixOnBranch), ...SED }),
  ],
  [
    "the build commits and then steps back",
    `possible-git-leak ${IMAGE}:3`,
    {
      ...BUG_FIX,
      ...building("RUN git init && git commit -am one && git commit -am two && git reset --hard HEAD~1"),
    },
  ],
  ["a token is in the Dockerfile", `committed-secret ${IMAGE}:4`, running(`ENV GH_TOKEN=ghp_${noise(36)}`)],
  [
    "a model's key is in the tests",
    "committed-secret tests/test.sh:2",
    grading(PYTEST, `export KEY=sk-ant-api03-${noise(90)}`),
  ],
  [
    "a private key is committed",
    "committed-secret environment/id_rsa:1",
    { "environment/id_rsa": privateKey() },
  ],
  [
    "a random value has a telling name",
    "possible-secret environment/.env:2",
    { "environment/.env": `A=1\nDB_PASSWORD=4k7${noise(30)}\n` },
  ],
  [
    "the oracle copies the answer key",
    "oracle-replays solution/solve.sh:2",
    {
      "solution/solve.sh": sh("cp /solution/out.json /app/totals.json"),
      "solution/out.json": TOTALS,
    },
  ],
  [
    "the oracle pastes the answer key",
    "oracle-replays solution/solve.sh:2",
    { "solution/solve.sh": sh(`cat > totals.json <<EOF\n${TOTALS}EOF`) },
  ],
  [
    "the oracle reads the tests' folder",
    "oracle-replays solution/solve.sh:2",
    { "solution/solve.sh": sh("cp /tests/expected.json totals.json") },
  ],
  [
    "the tests read a file that nobody asked for",
    "output-not-named tests/test_outputs.py:7",
    {
      "solution/solve.sh": sh("python3 /solution/solve.py > summary.txt"),
      "tests/test_outputs.py": `${TESTS}OUT = Path("/app")\nSUMMARY = (OUT / "summary.txt").read_text()\n`,
    },
  ],
  [
    "test.sh reads a file that nobody asked for",
    "output-not-named tests/test.sh:3",
    grading("grep -q 4185 $OUT/sum.txt", "OUT=/app"),
  ],
  [
    "a test only prints",
    "test-asserts-nothing tests/test_outputs.py:3",
    testing('def test_totals():\n    # assert later\n    print("assert", open("/app/totals.json").read())'),
  ],
  [
    "a test asserts True",
    "test-asserts-nothing tests/test_outputs.py:4",
    testing("class TestIt:\n    def test_totals(self): assert True"),
  ],
  [
    "a Node test only logs",
    "test-asserts-nothing tests/sum.test.js:1",
    { "tests/sum.test.js": 'test("sums", () => console.log(sum([1])));\n' },
  ],
  [
    "the reward is 1 whatever pytest says",
    "test-asserts-nothing tests/test.sh:3",
    { "tests/test.sh": sh(`${PYTEST}\necho 1 > /logs/verifier/reward.txt`) },
  ],
  [
    "the reward is 1 after a failure is swallowed",
    "test-asserts-nothing tests/test.sh:4",
    { "tests/test.sh": sh(`set -e\n${PYTEST} || true\necho 1 > /logs/verifier/reward.txt`) },
  ],
  [
    "pytest asks only for a file",
    "test-only-existence tests/test_outputs.py:4",
    testing(
      'def test_it():\n    assert Path("/app/totals.json").exists()\n    assert os.path.getsize("/app/totals.json") > 0',
    ),
  ],
  [
    "test.sh asks only for a file",
    "test-only-existence tests/test.sh:3",
    { ...grading("[[ -s /app/totals.json ]]"), "tests/test_outputs.py": null },
  ],
  [
    "another task says nearly the same",
    "near-duplicate instruction.md:1",
    {},
    {
      others: [
        {
          path: "tasks/old",
          instruction: `# Totals\n${ANALYSIS["instruction.md"].replace("every", "each")}`,
        },
      ],
    },
  ],
  [
    "an installer is piped to a shell",
    "grading-download tests/test.sh:2",
    grading(PYTEST, "curl -LsSf \\\n  https://example.com/install.sh | sh"),
  ],
  [
    "a helper of test.sh installs pytest",
    "grading-download tests/setup.sh:2",
    {
      ...grading(PYTEST, ". /tests/setup.sh"),
      "tests/setup.sh": sh("python3 -m pip -q install pytest==8.4.1"),
    },
  ],
  [
    "a test fetches its reference",
    "grading-download tests/test_outputs.py:6",
    { "tests/test_outputs.py": `${TESTS}RATES = requests.get("https://example.com/rates").json()\n` },
  ],
  [
    "pip has no version",
    `unpinned-package ${IMAGE}:4`,
    running('RUN pip install --no-cache-dir \\\n  numpy==2.2.3 "pandas>=2"'),
  ],
  [
    "npm has no version, in a heredoc",
    `unpinned-package ${IMAGE}:6`,
    running("RUN <<EOF\nset -e\nnpm install -g typescript\nEOF"),
  ],
  [
    "a requirement has no version",
    "unpinned-package environment/requirements.txt:3",
    {
      ...running("RUN pip install -r requirements.txt"),
      "environment/requirements.txt": "# pinned\nnumpy==2.2.3\npandas\n",
    },
  ],
  ["a bound is not quoted", `unquoted-bound ${IMAGE}:4`, running("RUN pip install plotly>=5.18")],
  [
    "an upper bound is not quoted, within sh -c",
    "unquoted-bound solution/solve.sh:2",
    { "solution/solve.sh": sh("sudo bash -c 'pip3 install numpy<2'") },
  ],
  [
    "the base image is someone's local one",
    `base-image-unknown ${IMAGE}:1`,
    { [IMAGE]: "FROM bench-sandbox:v2\n" },
    { images: { "bench-sandbox": { image: "debian:12" } } },
  ],
  ["the base image has no version", `unpinned-image ${IMAGE}:1`, { [IMAGE]: "FROM ubuntu\n" }],
  [
    "the base image has no digest",
    `unpinned-image ${IMAGE}:1`,
    {},
    { options: { "unpinned-image": { digest: true } } },
  ],
  [
    "two artifacts share a destination",
    "artifact-overlap task.toml:1",
    {
      "task.toml":
        'artifacts = [{ source = "/a", destination = "out" }, { source = "/b", destination = "out/b" }]\n',
    },
  ],
  [
    "an artifact holds the verifier's logs",
    "artifact-in-logs task.toml:1",
    { "task.toml": 'artifacts = ["/logs/verifier/x"]\n[verifier]\nenvironment_mode = "separate"\n' },
  ],
  [
    "a .harborignore does nothing",
    "harborignore-unused environment/data/.harborignore:1",
    { "environment/data/.harborignore": "*\n" },
  ],
  [
    "the canary is missing",
    "canary-missing tests/test.sh:1",
    { "solution/solve.py": `# CANARY 7\n${SOLVER}` },
    {
      options: {
        "canary-missing": { text: "CANARY 7", files: ["solution/solve.py", "tests/test.sh"] },
      },
    },
  ],
  [
    "required metadata is blank",
    "metadata-missing task.toml:2",
    { "task.toml": '\n[metadata]\nauthor = { name = "A" }\nhours = 0\ncategory = " "\n' },
    {
      options: { "metadata-missing": { keys: ["author.name", "hours", "category"] } },
    },
  ],
  ["the agent is root", "root-agent task.toml:1", {}, { options: { "root-agent": { enabled: true } } }],
  [
    "the verifier is shared",
    "shared-verifier task.toml:1",
    {},
    { options: { "shared-verifier": { enabled: true } } },
  ],
];

describe("a task with one planted fault", () => {
  it.each(FAULTS)("gets one finding when %s", async (_name, expected, changes, settings) => {
    const dir = taskWith({ ...ANALYSIS, ...(typeof changes === "function" ? changes() : changes) });
    expect(placed(await lint(dir, settings))).toEqual([expected]);
  });

  it("is here for every rule but those on syntax, encoding and Compose", async () => {
    const planted = new Set(FAULTS.map(([, expected]) => expected.split(" ")[0]));
    const rest = (await createChecks()).filter(({ name }) => !planted.has(name));
    expect(rest.filter(({ name }) => !/^(dockerfile|copy|script|shell|compose)-/.test(name))).toEqual([]);
  });

  it("is found when tests/ is a link into the image's folder", async () => {
    const dir = taskWith({
      ...building("COPY . ."),
      tests: null,
      "environment/t/test.sh": grading("true")["tests/test.sh"],
    });
    symlinkSync("environment/t", join(dir, "tests"));
    expect(placed(await lint(dir))).toEqual([`tests-in-image ${IMAGE}:3`]);
  });

  it("never has a secret's value in a finding", async () => {
    const token = `ghp_${noise(36)}`;
    const lines = [
      `pip install git+https://me:${noise(36)}@example.com/a.git ${token}`,
      `curl https://${token}@example.com/a`,
    ];
    const findings = await lint(taskWith({ ...building(token), ...grading("true", lines.join("\n")) }));
    expect(new Set(findings.map(({ rule }) => rule))).toEqual(
      new Set(["dockerfile-syntax", "committed-secret", "unpinned-package", "grading-download"]),
    );
    expect(JSON.stringify(findings).toLowerCase()).not.toContain(noise(36).slice(0, 8).toLowerCase());
  });
});
