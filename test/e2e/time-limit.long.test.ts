import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";

for (const { sandbox, needs } of providers) {
  describeWith(needs, `an agent's time limit on ${sandbox}`, () => {
    it.for([
      ["stops all it can", "mkfifo f; while :; do kill -STOP -1; read -t 0.002 <>f; done"],
      ["has a thousand children", "for n in {1..1000}; do sleep 600 & done; wait"],
    ])("holds for one that %s", { timeout: 300_000 }, async ([, script]) => {
      const files = {
        "task.toml": "[agent]\ntimeout_sec = 5\n",
        "solution/solve.sh": bash(`echo 42 > answer.txt; ${script}`),
      };
      const benchgate = createBenchgate({ cwd: tempFolder(taskFiles(files, "task")) });
      const { trials } = await benchgate.run({ path: "task", sandbox, retries: 0 });
      expect(trials).toMatchObject([{ error: null, reward: 1, marks: [{ kind: "agent-timeout" }] }]);
    });
  });
}
