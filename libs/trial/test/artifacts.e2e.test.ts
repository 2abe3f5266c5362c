import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash, dockerfile, rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";

const separate = (artifacts) =>
  `artifacts = ${JSON.stringify(artifacts)}\n[verifier]\nenvironment_mode = "separate"\n`;
/** Leaves a tree whose paths are longer than the kernel takes. */
const deepTree = (folder) =>
  `(mkdir -p ${folder}; cd ${folder}; for n in {1..30}; do mkdir ${"d".repeat(200)}; cd d*; done)`;
const kinds = (notes) => notes.map(({ kind }) => kind);

for (const { sandbox, needs } of providers) {
  async function trial(changes) {
    const cwd = tempFolder(taskFiles(changes, "task"));
    const { jobDir, trials } = await createBenchgate({ cwd }).run({ path: "task", sandbox, retries: 0 });
    return { ...trials[0], dir: join(jobDir, trials[0].name) };
  }

  describeWith(needs, `artifacts on ${sandbox}`, () => {
    it("cross with their links, modes and times, and leave no link on the host", async () => {
      const facts = "stat -c '%n %a %u %Y' out/t/cli out/t out/bin/total; readlink current";
      const result = await trial({
        "task.toml": separate(["/app/out/t/cli", "/app/out", "facts", "current", "linked"]),
        "environment/Dockerfile": dockerfile("RUN mkdir /elsewhere && ln -s /elsewhere linked"),
        "solution/solve.sh": bash(`mkdir -p out/bin out/t; printf '#!/bin/sh\\necho 42\\n' > out/t/cli
          chmod 710 out/t/cli; touch -d @1000000000.7 out/t/cli; ln -s ../t/cli out/bin/total
          ln -s out/t current; ln -s /tests/test.sh out/key; echo 42 > linked/answer; { ${facts}; } > facts`),
        "tests/test.sh": rewardIf(
          `{ ${facts}; } | diff - facts && [ "$(out/bin/total) $(cat linked/answer)" = "42 42" -a ! -L out/key ]`,
        ),
      });
      expect(result).toMatchObject({ error: null, logTail: null, reward: 1, marks: [] });
      expect(kinds(result.warnings)).toContain("link-to-tests");
      const onHost = readdirSync(result.dir, { recursive: true, withFileTypes: true });
      expect(onHost.filter((entry) => entry.isSymbolicLink())).toEqual([]);
    });

    it("let a verifier that is another user write in their folder", async ({ skip }) => {
      if (sandbox === "local" && process.getuid() !== 0) skip();
      const result = await trial({
        "task.toml": `${separate(["out"])}user = "nobody"\n`,
        "solution/solve.sh": bash("mkdir out; echo 42 > out/answer"),
        "tests/test.sh": rewardIf("cp out/answer out/built"),
      });
      expect(result).toMatchObject({ error: null, reward: 1 });
    });

    it("past a limit are scored with a mark, and crowd out no other", async () => {
      const result = await trial({
        "task.toml": separate(["deep", "huge", "answer.txt"]),
        "solution/solve.sh": bash(
          `${deepTree("deep")}; mkdir huge; truncate -s 1T huge/sparse; echo 42 > answer.txt`,
        ),
      });
      expect(result).toMatchObject({ error: null, reward: 1 });
      expect(kinds(result.marks)).toEqual(["output-limit", "output-limit"]);
    });

    it.each([
      ["odd files", `cd /logs/agent; mkfifo pipe; ln -s / link; touch $'\\xff' no; chmod 0 no`, []],
      ["a deep tree", deepTree("/logs/agent/deep"), ["output-limit"]],
      ["a file for /logs", "rm -rf /logs; touch /logs", []],
      [
        "links for its folders",
        "cd /logs; rm -rf *; ln -s /etc agent; ln -s no verifier; ln -s / artifacts",
        [],
      ],
    ])("and logs with %s are no error", async (_, harm, marks) => {
      const result = await trial({ "solution/solve.sh": bash(`echo 42 > answer.txt; ${harm}`) });
      expect(result).toMatchObject({ error: null, reward: 1 });
      expect(kinds(result.marks)).toEqual(marks);
    });
  });
}
