import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, namespaces } from "#test/needs";

const MIB = 1024 ** 2;

/** Runs a task whose test.sh does this in /logs/verifier. */
async function verifyWith(script) {
  const cwd = tempFolder(
    taskFiles({ "tests/test.sh": `#!/bin/bash\ncd /logs/verifier\n${script}\n` }, "task"),
  );
  const benchgate = createBenchgate({ cwd, env: process.env });
  const { jobDir, trials } = await benchgate.run({
    path: "task",
    agent: "nop",
    sandbox: "local",
    retries: 0,
  });
  return { trial: trials[0], logs: join(jobDir, trials[0].name, "verifier") };
}

const incomplete = (text) =>
  expect.objectContaining({ kind: "logs-incomplete", message: expect.stringContaining(text) });

describeWith([namespaces], "the verifier's logs on local", () => {
  it("gives the reward and the log, though there are more files than the cap", async () => {
    const { trial, logs } = await verifyWith(
      "touch a{1..2100}; echo 0.5 > reward.txt; touch z{1..2100}; echo said",
    );
    expect(trial).toMatchObject({ status: "scored", reward: 0.5 });
    expect(trial.warnings).toContainEqual(incomplete("past the limit of 2000 files"));
    expect(readFileSync(join(logs, "test-stdout.txt"), "utf8")).toBe("said\n");
    expect(readdirSync(logs).length).toBeLessThanOrEqual(2002);
  });

  it.each([
    ["alone", ""],
    ["among more files than the cap", "touch {a,z}{1..2100}"],
  ])("gives an error for a reward.json that is a link to a host's file, %s", async (_, crowd) => {
    const host = tempFolder({ "reward.json": '{"reward": 1, "only-on-the-host": 1}' });
    const { trial, logs } = await verifyWith(`ln -s ${host}/reward.json .; echo 1 > reward.txt; ${crowd}`);
    expect(trial).toMatchObject({ status: "error", reward: null, error: { owner: "task" } });
    expect(trial.error.message).toMatch(/reward\.json is not a regular file/);
    expect(JSON.stringify(trial)).not.toContain("only-on-the-host");
    expect(readdirSync(logs)).not.toContain("reward.json");
  });

  it("cuts a huge log, keeps its end, and says so", async () => {
    const { trial, logs } = await verifyWith(
      `yes noise | head -c ${20 * MIB}; echo last; echo 1 > reward.txt`,
    );
    const log = join(logs, "test-stdout.txt");
    expect(trial).toMatchObject({ status: "scored", reward: 1 });
    expect(trial.warnings).toContainEqual(incomplete('"test-stdout.txt" was cut to 16 MiB'));
    expect(statSync(log).size / MIB).toBeCloseTo(16, 2);
    expect(readFileSync(log, "utf8").slice(-5)).toBe("last\n");
  });
});
