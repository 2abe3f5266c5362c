import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { createBenchgate } from "benchgate";

const CONFIG = `sandbox: ${process.platform === "linux" ? "local" : "docker"}
gate: { audit: false, agents: [] }
rules: { oracle-slow: error }
options: { stages: { my-stage: { share: 0.01 } } }
`;

const taskWithLimit = (name, limitSec) => ({
  [`tasks/${name}/task.toml`]: `[agent]\ntimeout_sec = ${limitSec}\n`,
  [`tasks/${name}/instruction.md`]: "Write 42 to /app/answer.txt.\n",
  [`tasks/${name}/environment/Dockerfile`]: "FROM debian:bookworm-slim\nWORKDIR /app\n",
  [`tasks/${name}/solution/solve.sh`]: "#!/bin/sh\nsleep 1\necho 42 > /app/answer.txt\n",
  [`tasks/${name}/tests/test.sh`]:
    '#!/bin/sh\nif [ "$(cat /app/answer.txt)" = 42 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n',
});

test("fails the task whose limit is tight, and no other", async (context) => {
  const repo = mkdtempSync(join(tmpdir(), "my-stage-"));
  context.after(() => rmSync(repo, { recursive: true }));
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
      cwd: repo,
    });
  function commit(files) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(repo, path)), { recursive: true });
      writeFileSync(join(repo, path), text);
    }
    git("add", ".");
    git("commit", "--quiet", "--message=Add files");
  }
  git("init", "--quiet", "--initial-branch=main");
  commit({ "benchgate.yaml": CONFIG });
  git("checkout", "--quiet", "-b", "topic");
  commit({ ...taskWithLimit("roomy", 10_000), ...taskWithLimit("tight", 60) });

  const benchgate = createBenchgate({ plugins: [join(import.meta.dirname, "index.ts")] });
  const { error, tasks } = await benchgate.gate({ repo, head: "topic", base: "main" });
  assert.equal(error, null);
  assert.deepEqual(
    tasks.map(({ verdict, findings }) => [verdict, findings.some(({ rule }) => rule === "oracle-slow")]),
    [
      ["pass", false],
      ["fail", true],
    ],
  );
});
