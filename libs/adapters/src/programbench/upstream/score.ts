import type { Evaluation } from "@benchgate/registry";
import { tailOf, usageError } from "@benchgate/task";
import { type Environment, run } from "./program.js";

/** `programbench info` prints only a rounded score. This runs it, and prints each result as it is handed over. */
const INFO = `
import contextlib, functools, json, pathlib, sys
from programbench.cli.main import info
from programbench.eval.eval_batch import InstanceEvalSummary
from programbench.utils import load_data

summarise, out = InstanceEvalSummary.from_eval_result, sys.stdout

def watched(instance, result):
    summary = summarise(instance, result)
    tests = [{"name": row.full_name, "status": row.status} for row in result]
    print(json.dumps({"instance": instance, "reward": summary.score, "tests": tests}), file=out)
    return summary

InstanceEvalSummary.from_eval_result = watched
load_data.load_all_instances = functools.partial(load_data.load_all_instances, pathlib.Path(sys.argv[1]))
with contextlib.redirect_stdout(sys.stderr):
    info(pathlib.Path(sys.argv[2]))`;

/** Upstream's own judgement of each `ID/*.eval.json` in a folder, in the order of their paths. */
export async function scoreByUpstream(
  python: string,
  env: Environment,
  tasksDir: string,
  folder: string,
  signal: AbortSignal,
): Promise<(Evaluation & { instance: string })[]> {
  const { ok, stdout, stderr } = await run([python, "-c", INFO, tasksDir, folder], env, signal);
  if (!ok) {
    const message = `ProgramBench cannot score the results in ${folder}. Mend or remove the file at fault.`;
    throw usageError("bad-eval-file", `${message}\n${tailOf(stderr)}`);
  }
  const lines = stdout.trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line) as Evaluation & { instance: string });
}
