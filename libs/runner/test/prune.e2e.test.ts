import { randomUUID } from "node:crypto";
import { existsSync, lutimesSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { pruneOutputSchema } from "@benchgate/task";
import { providers, user } from "#test/cli";
import { taskFiles, writeFiles } from "#test/files";
import { describeWith, namespaces } from "#test/needs";
import { sleeper } from "#test/processes";

const MB = "x".repeat(2 ** 20);
const names = ({ document }) => pruneOutputSchema.parse(document).removed.map(({ name }) => name);

/** Writes 1 MB at each path of the home, as last used so many days ago. */
function keep(home, daysByPath) {
  for (const [path, days] of Object.entries(daysByPath)) {
    writeFiles(home, { [`${path}/file`]: MB });
    const time = new Date(Date.now() - days * 86_400_000);
    for (const each of [`${path}/file`, path]) lutimesSync(join(home, each), time, time);
  }
}

describe("prune", () => {
  it("removes by age, then by size, and nothing that it does not know", async () => {
    const me = user();
    keep(me.home, {
      "runs/old": 40,
      "mirrors/a.git": 20,
      "downloads/files/b": 10,
      "results/new": 1,
      "ssh/mine": 99,
    });
    expect(names(await me.json("prune", "--older-than", "2 weeks", "--dry-run"))).toEqual(["old", "a.git"]);
    expect(names(await me.json("prune"))).toEqual(["old"]);
    expect(names(await me.json("prune", "--max-size", "1.5 MiB"))).toEqual(["a.git", "b"]);
    expect(
      ["runs", "mirrors", "downloads/files", "results", "ssh"].flatMap((dir) =>
        readdirSync(join(me.home, dir)),
      ),
    ).toEqual(["new", "mine"]);
    expect(await me.run("prune", "--max-size", "20")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("such as 500M"),
    });
  });
});

describeWith([namespaces], "prune beside a run", () => {
  it("leaves what the run may need, and removes its sandbox once it is dead", async () => {
    const waiting = sleeper();
    const me = user();
    writeFiles(me.cwd, taskFiles({ "solution/solve.sh": `#!/bin/bash\n${waiting.command}\n` }, "t"));
    keep(me.home, { "runs/old": 40, "mirrors/a.git": 40 });
    const job = me.start("run", "-p", "t", "-e", "local");
    await waiting.started();
    const during = await me.json("prune", "--older-than", "0");
    expect([names(during), during.document.notices]).toEqual([
      ["old"],
      [expect.stringContaining("under way")],
    ]);
    job.child.kill("SIGKILL");
    await job.ended;
    expect(names(await me.json("prune", "--older-than", "0"))).toContain("a.git");
    expect(["live", "local/runs", "local/cache"].flatMap((dir) => readdirSync(join(me.home, dir)))).toEqual(
      [],
    );
  });
});

for (const { sandbox, needs } of providers) {
  describeWith(needs, `prune on ${sandbox}`, () => {
    it("removes the images that this home built, which the next run builds again", async () => {
      const [me, other] = [user(), user()];
      const dockerfile = `${taskFiles()["environment/Dockerfile"]}RUN echo ${randomUUID()} > /mark\n`;
      writeFiles(me.cwd, taskFiles({ "environment/Dockerfile": dockerfile }, "t"));
      async function builds() {
        const { jobDir, trials } = (await me.json("run", "-p", "t", "-e", sandbox)).document;
        expect(trials[0].reward).toBe(1);
        return existsSync(join(jobDir, trials[0].name, "build.log"));
      }
      expect(await builds()).toBe(true);
      expect([names(await other.json("prune", "--older-than", "0")), names(await me.json("prune"))]).toEqual([
        [],
        [],
      ]);
      expect(await builds()).toBe(false);
      const { document } = await me.json("prune", "--max-size", "0");
      expect([document.notices, document.keptBytes, document.freedBytes > 0]).toEqual([[], 0, true]);
      expect(await builds()).toBe(true);
    });
  });
}
