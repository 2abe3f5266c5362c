import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { bash, rewardIf } from "#test/audit-tasks";
import { providers } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith } from "#test/needs";
import { cliNeeds, cliTrial, expectScore, runsOnce, shell } from "../../agents/test/cli-trial.js";

for (const { sandbox, needs } of providers) {
  describeWith(needs, `an agent's time limit on ${sandbox}`, () => {
    it.each([
      ["lets no child write after it", "for n in {1..20}; do (sleep 60; echo 42 > answer.txt) & done; wait"],
      ["holds for an agent that kills all it can", "while :; do kill -9 -1; done"],
    ])("%s", async (_, script) => {
      const files = {
        "task.toml": "[agent]\ntimeout_sec = 2\n",
        "solution/solve.sh": bash(script),
      };
      const benchgate = createBenchgate({ cwd: tempFolder(taskFiles(files, "task")) });
      const { trials } = await benchgate.run({ path: "task", sandbox, retries: 0 });
      expect(trials).toMatchObject([{ status: "scored", reward: 0, marks: [{ kind: "agent-timeout" }] }]);
    });
  });

  describeWith(cliNeeds, `claude-code's time limit on ${sandbox}`, () => {
    it("keeps the server that it detached, and ends the command that it was running", async () => {
      const serve = "setsid nohup python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 </dev/null &";
      const work = "echo $$ > busy; python3 -c 'import time; time.sleep(100)'";
      const fetch = `python3 -c "import urllib.request as u; u.urlopen('http://127.0.0.1:8123/', timeout=20)"`;
      const script = runsOnce(serve, (request) => shell(work, request));
      const trial = await cliTrial("claude-code", script, {
        sandbox,
        toml: { agent: { timeout_sec: 15 } },
        files: { "tests/test.sh": rewardIf(`${fetch} && [ -s busy -a ! -e /proc/$(cat busy)/exe ]`) },
      });
      expectScore(trial, 1, ["agent-timeout"]);
    });
  });
}
