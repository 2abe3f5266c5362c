import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Adapter, Evaluation, Services, Upstream } from "@benchgate/registry";
import { usageError } from "@benchgate/task";
import { ANSWER } from "./checker.js";
import { runEvaluator } from "./evaluator.js";
import type { HumanevalOptions } from "./options.js";
import { parseProblems, RELEASE, type Problems } from "./problems.js";
import { submissionsIn } from "./samples.js";
import { readSource } from "./source.js";
import { taskFiles } from "./task.js";

export function humanevalAdapter(services: Services, { image, python }: HumanevalOptions): Adapter {
  return {
    async open(source, signal) {
      const problems = parseProblems(await readSource(services, source, signal));
      return {
        version: problems.version,
        instances: problems.ids,
        convert: (id) => Promise.resolve().then(() => taskFiles(problems.get(id), problems.version, image)),
        upstream: humanevalUpstream(problems, python, services.env),
      };
    },
  };
}

function humanevalUpstream(problems: Problems, python: string | undefined, env: Services["env"]): Upstream {
  /** Asked first by each way into a comparison, so that no trial runs in vain. */
  function allowedPython(): string {
    if (python !== undefined) return python;
    const message = `HumanEval's evaluator runs each submission's code on this machine, outside any sandbox. To allow that, set the adapter's option "python" to a Python that has human-eval ${RELEASE}.`;
    throw usageError("upstream-not-allowed", message);
  }
  return {
    async submissionsIn(run, scratchDir) {
      allowedPython();
      return submissionsIn(run, problems.ids, scratchDir);
    },
    async writeStub(dir) {
      allowedPython();
      await writeFile(join(dir, ANSWER), "    return None\n");
    },
    async evaluate({ instance, path }, scratchDir, signal) {
      const request = { python: allowedPython(), problem: problems.get(instance), submission: path };
      const result = await runEvaluator({ ...request, env, scratchDir, signal });
      return "aborted" in result ? result : evaluation(instance, Number(result.passed), result.passed);
    },
    ours(instance, { reward, tests }) {
      if (reward === null || tests === null) return Promise.resolve({ reward: reward ?? 0, tests: [] });
      return Promise.resolve(evaluation(instance, reward, tests.passed === tests.total));
    },
  };
}

function evaluation(name: string, reward: number, passed: boolean): Evaluation {
  return { reward, tests: [{ name, status: passed ? "passed" : "failed" }] };
}
