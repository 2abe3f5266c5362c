import { tempFolder } from "#test/files";
import { describe, expect, it } from "vitest";
import { score } from "./score.js";

const LOG = "test-stdout.txt";
const NO_PYTEST = "/tests/test.sh: line 1: pytest: command not found\n";
const ONE_PASSED = JSON.stringify({ results: { tests: [{ name: "a", status: "passed" }] } });

function scoreOf(files, run = {}, omitted = []) {
  const task = {
    dir: tempFolder({ "tests/test.sh": "pytest /tests\n" }),
    instruction: "",
    folders: { tests: ["tests"] },
    environment: { limits: { memoryMb: 512 } },
  };
  const context = { task, logsDir: tempFolder(files), rewardKey: null, timeoutSec: 30 };
  return score(context, { exitCode: 0, stderr: "", timedOut: false, outOfMemory: false, ...run }, omitted);
}

const failure = (kind, pattern) => ({ owner: "task", kind, message: expect.stringMatching(pattern) });

describe("score", () => {
  it("lets the reward file decide, whatever the report and the exit code say", async () => {
    const files = { "reward.txt": "0\n", "ctrf.json": ONE_PASSED, [LOG]: "a warning\n1 passed\n" };
    expect(await scoreOf(files, { exitCode: 3 })).toEqual({
      reward: 0,
      rewards: { reward: 0 },
      tests: { passed: 1, total: 1 },
      failedTests: [],
      logTail: "a warning\n1 passed",
      warnings: [],
    });
  });

  it("sees a crash at the end of a long log, though characters of three bytes follow it", async () => {
    const crash = "/tests/test.sh: line 3: syntax error";
    const log = `${"€".repeat(100_000)}\n${crash}\n${"€".repeat(32_000)}`;
    const { marks } = await scoreOf({ "reward.txt": "0", "ctrf.json": ONE_PASSED, [LOG]: log });
    expect(marks).toEqual([{ kind: "grader-crashed", message: expect.stringContaining(crash) }]);
  });

  it("keeps the reward beside an unreadable report", async () => {
    const result = await scoreOf({ "reward.txt": "1", "ctrf.json": "{" });
    expect(result).toMatchObject({ reward: 1, tests: null, warnings: [{ kind: "report-unreadable" }] });
  });

  it("prefers reward.json, even a broken one", async () => {
    const beside = (files, omitted = []) => scoreOf({ "reward.txt": "1", ...files }, {}, omitted);
    expect((await beside({ "reward.json": '{"reward": 0.5}' })).reward).toBe(0.5);
    await expect(beside({ "reward.json": "" })).rejects.toMatchObject({ kind: "reward-empty" });
    const notRegular = failure("reward-malformed", /reward\.json is not a regular file/);
    await expect(beside({ "reward.json/file": "" })).rejects.toMatchObject(notRegular);
    await expect(beside({}, [{ path: "reward.json", reason: "not-regular" }])).rejects.toMatchObject(
      notRegular,
    );
  });

  it.each(['{"points": 9, "max_points": 9}', '{"points": 9}'])(
    "takes the reward from reward.txt beside %s, and keeps every key",
    async (json) => {
      const { reward, rewards } = await scoreOf({ "reward.txt": "0.5", "reward.json": json });
      expect([reward, rewards]).toEqual([0.5, { ...JSON.parse(json), reward: 0.5 }]);
    },
  );

  it("names both files and shows the log where there is no reward", async () => {
    await expect(scoreOf({ [LOG]: "checksum differs\n" }, { exitCode: 1 })).rejects.toMatchObject(
      failure("reward-missing", /exited with 1.*reward\.txt.*reward\.json[^]*checksum differs$/),
    );
  });

  it("shows the shell's complaint where there is no log either", async () => {
    await expect(scoreOf({}, { stderr: "Permission denied" })).rejects.toThrow(/Permission denied$/);
  });

  it("takes no reward after a time-out", async () => {
    await expect(scoreOf({ "reward.txt": "1", [LOG]: "slow" }, { timedOut: true })).rejects.toMatchObject(
      failure("verifier-timeout", /30 s[^]*slow$/),
    );
  });

  it.each([{}, { "reward.txt": "" }])(
    "names the memory limit where a kill left no reward (%#)",
    async (files) => {
      await expect(scoreOf(files, { outOfMemory: true })).rejects.toMatchObject(
        failure("out-of-memory", /512 MB/),
      );
    },
  );

  it("keeps a reward that was written after a kill for memory, with a warning", async () => {
    const result = await scoreOf({ "reward.txt": "0" }, { outOfMemory: true });
    expect(result).toMatchObject({ reward: 0, warnings: [{ kind: "out-of-memory" }] });
  });

  it("refuses a 0 from tests that never ran, but no other reward, nor a 0 with a report", async () => {
    const files = { [LOG]: NO_PYTEST, "reward.txt": "0" };
    await expect(scoreOf(files)).rejects.toMatchObject(
      failure("tests-never-ran", /pytest: command not found/),
    );
    expect((await scoreOf({ ...files, "reward.txt": "0.5" })).reward).toBe(0.5);
    expect((await scoreOf({ ...files, "ctrf.json": ONE_PASSED })).reward).toBe(0);
  });

  it("says which logs were not kept whole", async () => {
    const { warnings } = await scoreOf({ "reward.txt": "1" }, {}, [{ path: LOG, reason: "cut" }]);
    expect(warnings).toEqual([{ kind: "logs-incomplete", message: expect.stringContaining(LOG) }]);
  });
});
