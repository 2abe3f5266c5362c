import { definePlugin, defineVerifier, readTaskFile, taskError } from "benchgate";
import { z } from "zod";

const verifier = defineVerifier({
  name: "my-verifier",
  description: "Compares a file in the sandbox with the task's tests/expected.txt",
  // Users set these under options.verifiers in benchgate.yaml.
  options: z.strictObject({ file: z.string().default("/app/answer.txt") }),
  create: (_services, { file }) => ({
    async verify({ task, sandbox, timeoutSec, signal }) {
      // What the task lacks is an error. What the agent left undone is a 0.
      const expected = await readTaskFile(task.dir, "tests/expected.txt");
      if (!expected) throw taskError("expected-missing", "The task has no tests/expected.txt. Add one.");
      const found = await sandbox.exec({ command: ["cat", file], timeoutSec, signal });
      const reward = Number(found.exitCode === 0 && found.stdout.trim() === expected.toString().trim());
      return { reward, logTail: found.stderr };
    },
  }),
});

export default definePlugin({ name: "my-verifier", apiVersion: 1, verifiers: [verifier] });
