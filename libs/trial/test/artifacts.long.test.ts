import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash, rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a large artifact on ${sandbox}`, () => {
    it(
      "brings 50,000 files and the answer beside them to a separate verifier",
      { timeout: 600_000 },
      async () => {
        const files = {
          "task.toml": 'artifacts = ["/app"]\n[verifier]\nenvironment_mode = "separate"\n',
          "solution/solve.sh": bash("mkdir a; (cd a; seq 50000 | xargs touch); echo 42 > answer.txt"),
          "tests/test.sh": rewardIf('[ "$(cat answer.txt) $(ls a | wc -l)" = "42 50000" ]'),
        };
        const benchgate = createBenchgate({ cwd: tempFolder(taskFiles(files, "task")) });
        const { trials } = await benchgate.run({ path: "task", sandbox, retries: 0 });
        expect(trials).toMatchObject([{ error: null, reward: 1, marks: [] }]);
      },
    );
  });
}
