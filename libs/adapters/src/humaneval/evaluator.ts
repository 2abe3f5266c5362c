import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, open, readFile, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { unpackArchive } from "@benchgate/kit";
import type { Services } from "@benchgate/registry";
import { codeOf, ifExists, messageOf, tailOfFile, usageError } from "@benchgate/task";
import { z } from "zod";
import { ANSWER, LIMIT_SEC, READ_ANSWER } from "./checker.js";
import { RELEASE, type Problem } from "./problems.js";

interface Request {
  python: string;
  problem: Problem;
  submission: string;
  env: Services["env"];
  scratchDir: string;
  signal: AbortSignal;
}

const HANG_SEC = 120;

/** It writes the samples only after the import, so their absence means that the evaluator never started. */
const DRIVER = `import json, os, sys
from human_eval.evaluation import evaluate_functional_correctness

${READ_ANSWER}

with open("problem.jsonl", encoding="utf-8") as file:
    task_id = json.load(file)["task_id"]
with open("samples.jsonl", "w") as file:
    json.dump({"task_id": task_id, "completion": read_answer(sys.argv[1])}, file)
evaluate_functional_correctness("samples.jsonl", [1], 1, ${LIMIT_SEC}, "problem.jsonl")
`;

const resultSchema = z.object({ passed: z.boolean() });

/** Gives one answer to the `human-eval` package, which runs it on this machine. */
export async function runEvaluator(request: Request): Promise<{ passed: boolean } | { aborted: string }> {
  const { python, problem, submission, scratchDir } = request;
  await mkdir(scratchDir, { recursive: true });
  const dir = await mkdtemp(join(scratchDir, "human-eval-"));
  let folder = resolve(submission);
  if (!(await stat(folder)).isDirectory())
    await unpackArchive(submission, (folder = resolve(dir, "submission")));
  await writeFile(join(dir, "problem.jsonl"), JSON.stringify(problem));

  const { ending, log } = await runDriver(request, dir, join(folder, ANSWER));
  if (!(await ifExists(stat(join(dir, "samples.jsonl"))))) throw cannotStart(python, log || ending);
  const results = await ifExists(readFile(join(dir, "samples.jsonl_results.jsonl"), "utf8"));
  return results ? resultSchema.parse(JSON.parse(results)) : { aborted: `human-eval ${ending}.\n${log}` };
}

async function runDriver(
  { python, env, signal }: Request,
  cwd: string,
  answer: string,
): Promise<{ ending: string; log: string }> {
  const logPath = join(cwd, "output.txt");
  const log = await open(logPath, "w");
  const child = spawn(python, ["-c", DRIVER, answer], {
    cwd,
    // The answer's code must not find the user's keys in its environment.
    env: { PATH: env.PATH, HOME: env.HOME, PYTHONUTF8: "1" },
    stdio: ["ignore", log.fd, log.fd],
    detached: true,
    signal,
    timeout: HANG_SEC * 1000,
    killSignal: "SIGKILL",
  });
  try {
    await once(child, "exit");
    const ending = child.killed
      ? `hung for ${HANG_SEC} s`
      : `ended with ${String(child.signalCode ?? child.exitCode)}`;
    return { ending, log: await tailOfFile(logPath) };
  } catch (error) {
    signal.throwIfAborted();
    throw cannotStart(python, messageOf(error));
  } finally {
    await log.close();
    if (child.pid !== undefined) endGroup(child.pid);
  }
}

function endGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch (error) {
    if (codeOf(error) !== "ESRCH" && codeOf(error) !== "EPERM") throw error;
  }
}

function cannotStart(python: string, cause: string): Error {
  const message = `${python} cannot start HumanEval's evaluator. Run "${python} -m pip install human-eval==${RELEASE}", or name another Python in the option "python".\n${cause}`;
  return usageError("upstream-missing", message);
}
