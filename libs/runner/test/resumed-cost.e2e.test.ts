import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { startScriptedModel } from "@benchgate/testing";
import { providers, user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith } from "#test/needs";

const python = (code) => ({ text: `\`\`\`python\n${code}\n\`\`\`` });
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

for (const { sandbox, needs } of providers) {
  describeWith(needs, `a job on ${sandbox} that is killed after a paid call`, () => {
    it("costs what the ledger has, once it is resumed", async () => {
      const replies = [python("import time; time.sleep(100)"), python('open("answer.txt", "w").write("42")')];
      const model = await startScriptedModel({ script: () => replies.shift() });
      onTestFinished(() => model.close());
      const me = user(model.env);
      writeFiles(me.cwd, taskFiles({}, "t"));
      const jobDir = join(me.cwd, "jobs/j");
      const ledger = join(jobDir, "spending.jsonl");
      const paid = () =>
        (existsSync(ledger) ? readFileSync(ledger, "utf8") : "")
          .split("\n")
          .filter((line) => line.includes('"settle"'))
          .map((line) => JSON.parse(line).usd);

      const { child, ended } = me.start(..."run -p t -a finance-zero --job-name j -e".split(" "), sandbox);
      await vi.waitUntil(() => paid().length === 1, { timeout: 100_000, interval: 50 });
      child.kill("SIGKILL");
      await ended;
      const { trials, summaries } = (await me.json("resume", jobDir)).document;

      const [first, second] = paid();
      expect([trials[0].reward, first > 0, second > 0]).toEqual([1, true, true]);
      expect([
        trials[0].costUsd,
        summaries[0].costUsd,
        readJson(jobDir, trials[0].name, "result.json").agent_result.cost_usd,
        readJson(jobDir, "result.json").stats.cost_usd,
      ]).toEqual(Array(4).fill(expect.closeTo(first + second, 10)));
    });
  });
}
