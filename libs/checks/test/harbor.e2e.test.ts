import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { describeWith, harbor } from "#test/needs";
import { building, lint, taskWith } from "./lint.js";
import { grading, TESTS } from "./samples.js";

const PINNED = `FROM python:3.13-slim@sha256:${"a".repeat(64)}\n`;
const STRICT = '[agent]\nuser = "agent"\n[verifier]\nenvironment_mode = "separate"\n';
const options = {
  "root-agent": { enabled: true },
  "shared-verifier": { enabled: true },
  "unpinned-image": { digest: true },
};

const image = (body) => ({ "environment/Dockerfile": `${PINNED}${body}\n` });
const toml = (top) => ({ "task.toml": `${top}\n${STRICT}` });

/** The code that Harbor gives each sample, if any. Its Compose rules need Docker's plugin, and are left out. */
const SAMPLES = [
  [null, {}],
  [null, image('RUN pip install -U pip && pip install "a==1" ./b && pip install -c pins.txt c')],
  [null, toml('artifacts = ["/app/out", "/app/out/a.json"]')],
  [null, grading("true", "curl -o /tmp/a http://localhost:80/ # pip install pytest")],
  ["invalid-task-config", { "task.toml": "[" }],
  ["invalid-task-config", toml('[environment]\ncpus = "many"')],
  ["unknown-config-field", toml("[environment]\ncpu = 1")],
  ["invalid-task-files", { "instruction.md": null }],
  ["invalid-task-files", { "instruction.md": "\n" }],
  ["unused-harborignore", { ".harborignore": "a\n" }],
  ["unused-harborignore", { "environment/data/.harborignore": "a\n" }],
  ["root-agent", { "task.toml": STRICT.replace('"agent"', "0") }],
  ["shared-verifier", { "task.toml": STRICT.replace("separate", "shared") }],
  [
    "overlapping-artifacts",
    toml('artifacts = [{ source = "/a", destination = "x" }, { source = "/b", destination = "x" }]'),
  ],
  ["overlapping-artifacts", toml('artifacts = ["/app/out/a.json", "/app/out"]')],
  ["artifact-log-overlap", toml('artifacts = ["/logs/agent/notes"]')],
  ["unpinned-image", building("")],
  ["unpinned-python-dependency", image("RUN uv pip install --system 'numpy==2.*'")],
  ["unpinned-python-dependency", image('RUN ["pip", "install", "git+https://example.com/a.git@main"]')],
  ["unpinned-python-dependency", { "solution/solve.sh": "uvx --with numpy ruff==0.1.0 check\n" }],
  ["unpinned-python-dependency", image("RUN pip install plotly>=5.18")],
  ["unpinned-python-dependency", { "tests/Dockerfile": `${PINNED}RUN pip install pytest\n` }],
  ["unpinned-image", { "tests/Dockerfile": "FROM debian:12\n" }],
  ["unpinned-image", toml('[environment]\ndocker_image = "debian:12"')],
  ["verifier-runtime-install", grading("true", "pip install pytest==8.4.1")],
  ["verifier-network-download", grading("true", "wget https://example.com/a.zip")],
  ["verifier-network-download", grading("true", "git clone git@example.com:a/b.git")],
  ["agent-image-test-leak", { ...image("COPY tests/test_a.py /opt/"), "environment/tests/test_a.py": TESTS }],
  [
    "agent-image-test-leak",
    { ...image("COPY solution/solve.sh /opt/"), "environment/solution/solve.sh": "echo 1\n" },
  ],
];

/** Our rules for each of Harbor's codes, as the manual's table has them. */
function documented() {
  const manual = readFileSync(join(import.meta.dirname, "../../../docs/reference/rules.md"), "utf8");
  const rows = manual
    .split("## Harbor")[1]
    .split("\n")
    .filter((line) => line.startsWith("| `"));
  const names = (cell) => [...cell.matchAll(/`([\w-]+)`/g)].map(([, name]) => name);
  return new Map(
    rows
      .map((row) => row.split("|"))
      .flatMap(([, theirs, ours]) => names(theirs).map((code) => [code, names(ours)])),
  );
}

const run = (program, ...args) =>
  spawnSync(join(process.env.BENCHGATE_TEST_HARBOR!, "bin", program), args, {
    encoding: "utf8",
    env: { ...process.env, HARBOR_TELEMETRY: "0" },
  });

describeWith([harbor], "beside harbor lint", () => {
  it("the manual maps every one of its codes", () => {
    const { stdout } = run("python", "-c", "from harbor.lint.models import LintRule; print(*LintRule)");
    expect([...documented().keys()].sort()).toEqual(stdout.trim().split(" ").sort());
  });

  it("each of its findings has one of ours, and what it passes we pass", async () => {
    const dirs = SAMPLES.map(([, files]) => taskWith({ ...image(""), ...toml(""), ...files }));
    const { stdout, stderr } = run("harbor", "lint", "--json", "--select", "ALL", ...dirs);
    expect(stdout, stderr).toMatch(/^\[/);
    const theirs = JSON.parse(stdout);
    for (const [index, [code, files]] of SAMPLES.entries()) {
      const label = JSON.stringify(files);
      const codes = theirs.filter(({ path }) => path.startsWith(dirs[index])).map(({ rule }) => rule);
      const ours = (await lint(dirs[index], { options })).map(({ rule }) => rule);
      expect.soft([...new Set(codes)], label).toEqual(code ? [code] : []);
      if (code)
        expect
          .soft(
            ours.filter((rule) => documented().get(code).includes(rule)),
            label,
          )
          .not.toEqual([]);
      else expect.soft(ours, label).toEqual([]);
    }
  });
});
