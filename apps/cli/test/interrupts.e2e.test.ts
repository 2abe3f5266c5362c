import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { providers, user } from "#test/cli";
import { noAudit, taskFiles, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith } from "#test/needs";
import { containersOf, sleeper } from "#test/processes";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const sleepingTask = (sleep, prefix) =>
  taskFiles({ "solution/solve.sh": `#!/bin/bash\n${sleep.command}\n` }, prefix);

/** What a run left: containers, and anything of its id under the home but its results. */
async function leftBy(runId, home) {
  const folders = ["live", "local/runs"]
    .map((name) => join(home, name))
    .filter((folder) => existsSync(folder));
  const files = folders.flatMap((folder) => readdirSync(folder)).filter((name) => name.includes(runId));
  return [...files, ...(await containersOf(runId))];
}

for (const { sandbox, needs } of providers) {
  describeWith(needs, `interrupts on ${sandbox}`, () => {
    it.each([
      ["SIGTERM", 143, "interrupted"],
      ["SIGKILL", null, "unfinished"],
    ])(
      "after %s in mid-trial the repository is the same, the next gate works, and nothing is left",
      async (signal, code, kind) => {
        const sleep = sleeper();
        const upstream = makeUpstream({ "README.md": "A benchmark.\n", ...noAudit });
        upstream.openPullRequest(1, sleepingTask(sleep, "tasks/slow"));
        upstream.openPullRequest(2, taskFiles({}, "tasks/sound"));
        const clone = upstream.fork().clone({ upstream });
        writeFiles(clone.path, { "README.md": "Edited, not committed.\n", "new.txt": "" });
        const before = clone.fingerprint();
        const me = user();
        const gate = (pr) => ["gate", "--repo", clone.path, "--pr", pr, "-e", sandbox, "--agents", "nop"];

        const first = me.start(...gate("1"));
        await sleep.started();
        const [runId] = readdirSync(join(me.home, "runs"));
        expect(await leftBy(runId, me.home)).not.toEqual([]);
        first.child.kill(signal);
        expect((await first.ended).code).toBe(code);
        expect(readJson(me.home, "runs", runId, "result.json")).toMatchObject({
          runId,
          pr: 1,
          verdict: "error",
          error: { kind },
        });
        if (signal === "SIGTERM") expect(await leftBy(runId, me.home)).toEqual([]);

        const next = await me.json(...gate("2"));
        expect([next.code, next.document.notices]).toEqual([0, []]);
        expect([...(await leftBy(runId, me.home)), ...(await leftBy(next.document.runId, me.home))]).toEqual(
          [],
        );
        await vi.waitUntil(() => sleep.count() === 0, 30_000);
        expect(clone.fingerprint()).toEqual(before);
      },
    );

    it("with 50 trials queued, keeps to the cap, and on Ctrl-C removes only its own sandboxes", async () => {
      const [mine, theirs] = [sleeper(), sleeper()];
      const me = user();
      writeFiles(me.cwd, { ...sleepingTask(mine, "mine"), ...sleepingTask(theirs, "theirs") });
      me.start("run", "-p", "theirs", "-e", sandbox);
      await theirs.started();
      const job = me.start(
        "run",
        "-p",
        "mine",
        "-e",
        sandbox,
        "-k",
        "50",
        "-n",
        "3",
        "--job-name",
        "queued",
        "--json",
      );
      await mine.started(3);
      job.child.kill("SIGINT");
      const { code, stdout } = await job.ended;

      const { jobDir, trials } = JSON.parse(stdout);
      expect([code, trials.length, trials.filter((trial) => trial.phases.length > 0).length]).toEqual([
        130, 50, 3,
      ]);
      expect(new Set(trials.map((trial) => trial.error.kind))).toEqual(new Set(["interrupted"]));
      const result = readJson(jobDir, "result.json");
      expect(result).toMatchObject({
        finished_at: null,
        stats: { n_cancelled_trials: 3, n_pending_trials: 47 },
      });
      expect([await leftBy(result.id, me.home), mine.count(), theirs.count()]).toEqual([[], 0, 1]);
    });
  });
}
