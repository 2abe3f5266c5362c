import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { Evaluation, Services, Submission, Upstream } from "@benchgate/registry";
import { type Trial, ifExists, infrastructureError, tailOf, usageError } from "@benchgate/task";
import { blobFinder } from "../benchmark/blobs.js";
import { type Instance, imageOf, readInstance } from "../benchmark/instance.js";
import type { Options } from "../benchmark/options.js";
import { type Source, namesIn } from "../benchmark/source.js";
import { countedRows, fullName, tally } from "../scoring/counting.js";
import { type EvalFile, evalFileIn, readEvalFile } from "../scoring/eval-file.js";
import { type ScoringOptions, parallelism } from "../scoring/options.js";
import { Engine } from "./engine.js";
import { submissionsIn, writeBlobs, writePackage, writeRun, writeStub } from "./inputs.js";
import { type Environment, type Installation, environmentFor, findInstallation, run } from "./program.js";
import { scoreByUpstream } from "./score.js";

/** Upstream aborts in the same way whether the instance or the engine is at fault. */
const ENGINE_FAULT =
  /Failed to start container|docker (commit|cp) failed|timed out after|Cannot connect to|Error response from daemon|No space left/i;

/** ProgramBench's own evaluator, as it is installed on this machine. */
export class Evaluator implements Upstream {
  readonly submissionsIn = submissionsIn;
  readonly writeStub = writeStub;
  private readonly env: Environment;
  private installed: Promise<Installation> | undefined;

  constructor(
    private readonly services: Services,
    private readonly source: Pick<Source, "tasksDir" | "ids">,
    private readonly options: Options,
  ) {
    this.env = environmentFor(services.env);
  }

  async prepare(id: string, signal: AbortSignal): Promise<() => Promise<void>> {
    // Before a pull of gigabytes that would be of no use.
    await this.installation();
    const { imageOrg: org, imageTag: tag } = this.options;
    return (await this.engine()).borrow(imageOf(id, { org, tag }), signal);
  }

  async evaluate(submission: Submission, dir: string, signal: AbortSignal): ReturnType<Upstream["evaluate"]> {
    const { instance: id } = submission;
    const { tasksDir } = this.source;
    const { program, python, packageDir } = await this.installation();
    const [runDir, blobDir, site] = [join(dir, "run"), join(dir, "blobs"), join(dir, "site")];
    const findBlob = blobFinder(this.services, this.options);
    await writeRun(runDir, submission);
    await writeBlobs(blobDir, await this.instance(id), { tasksDir, findBlob }, signal);
    await writePackage(join(site, "programbench"), packageDir, join(tasksDir, id));

    const { cpus, branchWorkers } = parallelism({});
    const command = [program, "eval", runDir, "--image-tag", this.options.imageTag];
    command.push("--docker-cpus", String(cpus), "--branch-workers", String(branchWorkers));
    const env = {
      ...this.env,
      PYTHONPATH: site,
      PROGRAMBENCH_BLOB_DIR: blobDir,
      PROGRAMBENCH_DOCKER_ORG: this.options.imageOrg,
    };
    const engine = await this.engine();
    const { ok, stdout, stderr } = await engine.lend(join(dir, "docker"), (client) =>
      run(command, { ...env, ...client }, signal),
    );

    if (ok && (await ifExists(stat(evalFileIn(runDir, id))))) {
      const linkedTasks = join(site, "programbench", "data", "tasks");
      const [scored] = await scoreByUpstream(python, this.env, linkedTasks, runDir, signal);
      if (scored) return { reward: scored.reward, tests: scored.tests };
    }
    const output = stderr + stdout;
    const why = /(?:Error evaluating|Skipping) [^]*?(?=\nTraceback|\n\n|\r|$)/.exec(output)?.[0];
    if (ok && why && !ENGINE_FAULT.test(why)) return { aborted: why.slice(0, 1000) };
    const message = `programbench eval could not run ${id}. Check the engine. For Podman, set PROGRAMBENCH_DOCKER_EXECUTABLE to its own client.`;
    throw infrastructureError("evaluator-failed", `${message}\n${tailOf(why ?? output)}`);
  }

  async ours(id: string, trial: Trial, verifierDir: string): Promise<Evaluation> {
    const rule = trial.details.unlistedTests === "drop" ? "drop" : "count";
    const file = await readEvalFile(evalFileIn(verifierDir, id));
    const evaluation = evaluationOf(await this.instance(id), file, rule);
    // The reward to compare is the one that users get.
    return { ...evaluation, reward: trial.reward ?? evaluation.reward };
  }

  async rescore(folder: string, signal: AbortSignal): ReturnType<NonNullable<Upstream["rescore"]>> {
    const ours = new Map<string, Evaluation>();
    for (const id of await namesIn(folder)) {
      const [name, another] = (await namesIn(join(folder, id))).filter((file) => file.endsWith(".eval.json"));
      if (name === undefined) continue;
      if (another !== undefined || !this.source.ids.includes(id)) {
        const fault = another ? "holds two result files" : "is not named after an instance of the source";
        throw usageError("bad-eval-file", `${join(folder, id)} ${fault}. Mend that, or move it away.`);
      }
      const instance = await this.instance(id);
      ours.set(id, evaluationOf(instance, await readEvalFile(join(folder, id, name)), "count"));
    }
    if (ours.size === 0) return [];
    const { python } = await this.installation();
    const scored = await scoreByUpstream(python, this.env, this.source.tasksDir, folder, signal);
    return scored.map(({ instance, ...upstream }) => ({
      instance,
      upstream,
      ours: ours.get(instance) ?? { reward: 0, tests: [] },
    }));
  }

  private instance(id: string): Promise<Instance> {
    return readInstance(join(this.source.tasksDir, id), id);
  }

  private installation(): Promise<Installation> {
    return (this.installed ??= findInstallation(this.options.evaluator ?? "programbench", this.env));
  }

  private engine(): Promise<Engine> {
    return Engine.find(this.services.env.PROGRAMBENCH_DOCKER_EXECUTABLE || "docker", this.env);
  }
}

function evaluationOf(instance: Instance, file: EvalFile, rule: ScoringOptions["unlistedTests"]): Evaluation {
  const rows = countedRows(instance, file, rule);
  return {
    reward: tally(rows).reward,
    tests: rows.map((row) => ({ name: fullName(row), status: row.status })),
  };
}
