import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { readTestReports, type ScriptResult } from "@benchgate/kit";
import { type Score, type VerifierContext, sandboxPaths } from "@benchgate/registry";
import {
  type BenchgateError,
  type Note,
  type Task,
  ifExists,
  tailOf,
  tailOfFile,
  taskError,
  quickFs,
  BROKE_TESTS,
  GRADER_CRASHED,
} from "@benchgate/task";
import { type Reward, type RewardFile, chooseReward, malformed, parseRewards } from "../reward.js";
import { CRASH_BYTES, graderCrash } from "./grader-crash.js";
import { LOG_FILE, type Omitted, omissionNotes } from "./logs.js";
import { whyTestsNeverRan } from "./never-ran.js";

type Context = Pick<VerifierContext, "task" | "logsDir" | "rewardKey" | "timeoutSec">;

const WORKDIR_REMOVED: Note = {
  kind: BROKE_TESTS,
  message: "The work removed the working folder, so the tests ran in an empty one.",
};

export const SCRIPT = "test.sh";

/** The task's folder whose `test.sh` runs: a step's own, if it has one. */
export function scriptFolder({ dir, folders }: Task): string {
  return folders.tests.findLast((folder) => existsSync(join(dir, folder, SCRIPT))) ?? "tests";
}

/** Turns a finished run of `test.sh`, whose files are in `logsDir`, into a score or an error. */
export async function score(context: Context, run: ScriptResult, omitted: Omitted): Promise<Score> {
  const { task, logsDir } = context;
  // The shell's own complaints, such as that it cannot open the log, are not in the log.
  const logTail = (await fromLog(logsDir, tailOfFile)) || tailOf(run.stderr);
  const fail = (kind: string, message: string): BenchgateError =>
    taskError(kind, `${message}\n${logTail ? `The end of its output:\n${logTail}` : "It printed nothing."}`);

  if (run.timedOut) {
    const fix =
      "Make the tests faster, or raise timeout_sec under [verifier], or for a step [steps.verifier], in task.toml.";
    throw fail("verifier-timeout", `tests/test.sh did not end within ${context.timeoutSec} s. ${fix}`);
  }

  const reward = await readReward(context, omitted, run.outOfMemory);
  if (!reward && run.outOfMemory) throw fail("out-of-memory", outOfMemoryMessage(context));
  if (!reward) {
    const folder = sandboxPaths.verifierLogs;
    const cause = `tests/test.sh exited with ${String(run.exitCode)} and wrote neither ${folder}/reward.txt nor ${folder}/reward.json.`;
    throw fail("reward-missing", `${cause} Make it write one of them however the tests end.`);
  }

  const cut = omitted.filter(({ reason }) => reason === "cut").map(({ path }) => path);
  const { found, tests, failedTests, ...reports } = await readTestReports(logsDir, cut);
  const marks: Note[] = [];
  if (reward.reward === 0) {
    if (!found) {
      const log = await fromLog(logsDir, (path) => readFile(path, "utf8"));
      const script = (await ifExists(readFile(join(task.dir, scriptFolder(task), SCRIPT), "utf8"))) ?? "";
      const cause = whyTestsNeverRan({ log, script, instruction: task.instruction });
      const fix = "Install the test runner in the Dockerfile, not in tests/test.sh.";
      if (cause !== null) throw fail("tests-never-ran", wroteZero("never ran, and yet", cause, fix));
    }
    const end = await fromLog(logsDir, (path) => quickFs.readPart(path, CRASH_BYTES, "end").then(String));
    const crash = graderCrash(end, task);
    if (crash !== null) {
      const fix = "Put all that the grader needs in the image, and write no reward when it cannot judge.";
      marks.push({ kind: GRADER_CRASHED, message: wroteZero("crashed, and then", crash, fix) });
    }
    if (run.remadeWorkdir) marks.push(WORKDIR_REMOVED);
  }

  const warnings = [...reward.warnings, ...reports.warnings, ...omissionNotes(omitted)];
  if (run.outOfMemory) warnings.push({ kind: "out-of-memory", message: outOfMemoryMessage(context) });
  return { ...reward, tests, failedTests, logTail, warnings, ...(marks.length > 0 && { marks }) };
}

/** Null if none was left. */
async function readReward(context: Context, omitted: Omitted, killed: boolean): Promise<Reward | null> {
  const { rewardKey } = context;
  const json = await readRewardFile("reward.json", context, omitted, killed);
  // If none of its numbers is named as the reward, `reward.txt` may still hold that.
  if (json && Object.keys(json).some((key) => key === rewardKey || key === "reward"))
    return chooseReward(json, rewardKey);
  const text = await readRewardFile("reward.txt", context, omitted, killed);
  if (json) return chooseReward({ ...json, ...text }, rewardKey);
  return text && chooseReward(text, null);
}

/** Null if it is not there. A file that a killed process had only opened counts as none. */
async function readRewardFile(
  file: RewardFile,
  { logsDir }: Context,
  omitted: Omitted,
  killed: boolean,
): Promise<Record<string, number> | null> {
  const path = join(logsDir, file);
  const stats = await ifExists(quickFs.lstat(path));
  const reason = omitted.find((omission) => omission.path === file && omission.reason !== "total")?.reason;
  if (reason === "not-regular" || stats?.isFile() === false) throw malformed(file, "is not a regular file");
  if (reason) throw malformed(file, "is too large");
  if (!stats || (killed && stats.size === 0)) return null;
  return parseRewards(file, await quickFs.readPart(path, stats.size, "start"));
}

async function fromLog(logsDir: string, read: (path: string) => Promise<string>): Promise<string> {
  const path = join(logsDir, LOG_FILE);
  return (await ifExists(quickFs.lstat(path)))?.isFile() ? read(path) : "";
}

function outOfMemoryMessage({ task }: Context): string {
  const { memoryMb } = task.environment.limits;
  return (
    `A process was killed for passing the memory limit${memoryMb === null ? "" : ` of ${memoryMb} MB`} ` +
    "while tests/test.sh ran. If the tests need more, raise memory_mb under [environment] in task.toml."
  );
}

function wroteZero(how: string, cause: string, fix: string): string {
  return `The tests ${how} wrote a reward of 0: ${JSON.stringify(cause.slice(0, 300))}. ${fix}`;
}
