import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash, dockerfile, rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";

for (const { sandbox, needs } of providers) {
  async function trial(changes, around = {}) {
    const cwd = tempFolder({ ...taskFiles(changes, "task"), ...around });
    return (await createBenchgate({ cwd }).run({ path: "task", sandbox, retries: 0 })).trials[0];
  }

  describeWith(needs, `a separate verifier on ${sandbox}`, () => {
    it("gets the declared artifacts and /logs/artifacts at their paths, and nothing else", async () => {
      const result = await trial({
        "task.toml":
          'artifacts = [{ source = "/app/out", destination = "kept" }, "answer.txt", "/app/none"]\n[verifier]\nenvironment_mode = "separate"\n',
        "solution/solve.sh": bash(
          "mkdir out; echo 42 | tee answer.txt other out/run > /logs/artifacts/a; chmod +x out/run; ln -s /tests out/link",
        ),
        "tests/test.sh": rewardIf(
          '[ "$(cat answer.txt out/run /logs/artifacts/a | xargs)" = "42 42 42" -a -x out/run -a ! -e other -a ! -L out/link -a ! -e /solution ]',
        ),
      });
      expect(result).toMatchObject({ error: null, reward: 1 });
    });

    it("is built from tests/Dockerfile, with its own variables, and has no tests uploaded", async () => {
      const files = {
        "task.toml":
          'artifacts = ["/app/answer.txt"]\n[environment]\nenv = { WHOSE = "agent" }\n[verifier.environment]\nenv = { WHOSE = "verifier" }\n',
        "tests/Dockerfile": dockerfile("COPY real.sh /tests/test.sh"),
        "tests/test.sh": null,
        "tests/real.sh": rewardIf('[ "$(cat /app/answer.txt) $WHOSE $(ls /tests)" = "42 verifier test.sh" ]'),
      };
      expect(await trial(files)).toMatchObject({ error: null, reward: 1 });
      expect((await trial({ ...files, "tests/Dockerfile": dockerfile("") })).error).toMatchObject({
        kind: "tests-missing",
      });
    });

    it("applies to any task by a setting", async () => {
      const around = { "benchgate.yaml": "separateVerifier: true" };
      expect((await trial({}, around)).reward).toBe(0);
      expect((await trial({ "task.toml": 'artifacts = ["/app"]\n' }, around)).reward).toBe(1);
    });
  });
}
