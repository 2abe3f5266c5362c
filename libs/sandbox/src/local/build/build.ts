import type { Image, ImageRequest } from "@benchgate/registry";
import {
  type BuildContext,
  type Instruction,
  codeOf,
  expandWord,
  infrastructureError,
  isBenchgateError,
  messageOf,
  parseDockerfile,
  readBuildContext,
  readInstructions,
  taskError,
} from "@benchgate/task";
import { type DockerfileSource, mappedParent, plainSpec, platformArguments } from "../../shared/index.js";
import { Folder } from "../files/tree.js";
import { emptyImage, hostImage } from "../images/bases.js";
import { writeRecipe } from "../images/recipe.js";
import { keyOf } from "../images/store.js";
import { type Runtime, LocalSandbox } from "../sandbox/sandbox.js";
import type { UseOrigin } from "./copy.js";
import { type StageContext, Stage, withArgs } from "./stage.js";

/** Any other flag of these instructions is refused. */
const FLAGS: Partial<Record<string, string[]>> = {
  RUN: [],
  COPY: ["from", "chown", "chmod", "link"],
  ADD: ["chown", "chmod", "link"],
};

/** System errors that say nothing about the task. */
const HOST_TROUBLE = ["ENOSPC", "EDQUOT", "EIO", "EMFILE", "ENFILE", "ENOMEM", "EAGAIN"];

const ARCHITECTURE = { x64: "amd64", ia32: "386" }[process.arch as string] ?? process.arch;

/** Marks an error that already names its step, so that the step which needed that step's stage is not blamed. */
const explained = Symbol("explained");

function stepError(error: unknown, dockerfile: string, { line, text }: Instruction): unknown {
  const isOurs = isBenchgateError(error)
    ? error.owner !== "task"
    : HOST_TROUBLE.includes(codeOf(error) ?? "");
  if (isOurs || (error instanceof Error && explained in error)) return error;
  const where = `line ${line} of ${dockerfile} (${text.length > 200 ? `${text.slice(0, 200)}…` : text})`;
  const why = messageOf(error);
  const advice = why.includes("-e docker") ? "" : ". Rewrite it, or use -e docker.";
  const result =
    isBenchgateError(error) && error.kind === "unsupported"
      ? taskError("unsupported", `The local provider cannot build ${where}: ${why}${advice}`)
      : taskError("build-failed", `The build failed at ${where}: ${why}`, error);
  return Object.assign(result, { [explained]: true });
}

interface StagePlan {
  from: Instruction;
  base: string;
  alias: string | undefined;
  steps: Instruction[];
}

/** One Dockerfile. Each stage that the last one needs becomes one cached layer. */
class Build {
  private readonly stages: StagePlan[] = [];
  private globals = platformArguments(ARCHITECTURE);

  constructor(
    private readonly runtime: Runtime,
    private readonly source: DockerfileSource,
    private readonly request: ImageRequest,
    private readonly context: BuildContext,
    private readonly parents: Map<string, Image>,
    private readonly escape: string,
  ) {}

  private async at<T>(step: Instruction, work: () => T | Promise<T>): Promise<T> {
    const { signal } = this.request;
    try {
      signal.throwIfAborted();
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      throw stepError(error, this.source.dockerfile, step);
    }
  }

  async run(steps: Instruction[]): Promise<string> {
    for (const step of steps) await this.at(step, () => this.plan(step));
    return this.stage(this.stages.length - 1);
  }

  private plan(step: Instruction): void {
    const { keyword, flags } = step;
    const flag = flags.find(([name]) => FLAGS[keyword]?.includes(name) === false)?.[0];
    const feature = keyword === "ONBUILD" ? keyword : flag && `${keyword} --${flag}`;
    if (feature) throw taskError("unsupported", `${feature} is not supported`);
    const current = this.stages.at(-1);
    if (keyword === "FROM") {
      const [base = "", , alias] = step.rest.split(/\s+/);
      const name = expandWord(base, this.globals, this.escape);
      this.stages.push({ from: step, base: name, alias: alias?.toLowerCase(), steps: [] });
    } else if (current) current.steps.push(step);
    else this.globals = withArgs(step, this.globals, {}, this.globals, this.escape);
  }

  private earlierStage(name: string, before: number): number {
    return this.stages.slice(0, before).findLastIndex(({ alias }) => alias === name.toLowerCase());
  }

  private async outsideImage(name: string): Promise<string> {
    const { store } = this.runtime;
    if (name === "scratch") return (await emptyImage(store, this.request)).id;
    return (this.parents.get(name) ?? (await hostImage(store, name, this.request))).id;
  }

  private async stage(index: number): Promise<string> {
    const { store } = this.runtime;
    const { from, base, steps } = this.stages[index] as StagePlan;
    const earlier = this.earlierStage(base, index);
    const id = earlier >= 0 ? await this.stage(earlier) : await this.outsideImage(base);
    const key = `build-${keyOf(
      this.context.digest,
      [...this.parents.values()].map((image) => image.id),
      id,
      index,
      // What an unguarded build fetched from private hosts must not reach guarded code.
      ...(this.request.guard ? [this.request.guard.privateHosts] : []),
    )}`;
    return store.publish(key, this.request, async (draft) => {
      this.request.onLog?.(`${from.text}\n`);
      const sandbox = await LocalSandbox.start(this.runtime, plainSpec(id, this.request), { durable: true });
      const parent = sandbox.recipe;
      const settings = { ...parent, args: earlier >= 0 ? parent.args : {} };
      try {
        const { request, escape, globals } = this;
        const withOrigin: StageContext["withOrigin"] = (name, work) => this.withOrigin(name, index, work);
        const stage = new Stage({ request, escape, globals, withOrigin }, sandbox, settings);
        for (const step of steps) {
          this.request.onLog?.(`${step.text}\n`);
          await this.at(step, () => stage.apply(step));
        }
        await this.assertContextUnchanged();
        await sandbox.finishAs(draft);
      } finally {
        await sandbox.dispose();
      }
      await writeRecipe(draft, { ...settings, layers: [`cache/${key}`, ...parent.layers] });
    });
  }

  /** Otherwise the layer would be cached under the digest of other content. */
  private async assertContextUnchanged(): Promise<void> {
    const { context, dockerfile } = this.source;
    if ((await readBuildContext(context, dockerfile)).digest === this.context.digest) return;
    throw infrastructureError("context-changed", `${context} changed while it was being built. Run again.`);
  }

  /** Opens the context, or what `--from` names in the stage numbered `before`. */
  private async withOrigin(name: string | null, before: number, work: UseOrigin): Promise<void> {
    if (name === null) {
      const paths = new Set(["/", ...this.context.entries.map(({ path }) => `/${path}`)]);
      const has = (path: string): boolean => paths.has(path);
      return Folder.open(this.source.context).use((root) => work({ root, has, keepsOwners: false }));
    }
    const index = /^\d+$/.test(name) ? Number(name) : this.earlierStage(name, before);
    const id = index >= 0 && index < before ? await this.stage(index) : mappedParent(this.source, name)?.id;
    if (id === undefined) {
      const why = `--from=${name} is neither an earlier stage nor an image that benchgate.yaml maps`;
      throw taskError("unsupported", why);
    }
    const sandbox = await LocalSandbox.start(this.runtime, plainSpec(id, this.request));
    const has = (path: string): boolean => !/^\/(proc|sys|dev)(\/|$)/.test(path);
    await work({ root: sandbox.root, has, keepsOwners: true }).finally(() => sandbox.dispose());
  }
}

export async function buildImage(
  runtime: Runtime,
  source: DockerfileSource,
  request: ImageRequest,
): Promise<Image> {
  const context = await readBuildContext(source.context, source.dockerfile);
  const info = parseDockerfile(context.dockerfile);
  const [problem] = info.problems;
  if (problem) {
    const where = problem.line ? `Line ${problem.line} of ${source.dockerfile}` : source.dockerfile;
    throw taskError("build-failed", `${where} cannot be built: ${problem.message}`);
  }
  const parents = new Map<string, Image>();
  for (const { name } of info.parents)
    parents.set(name, mappedParent(source, name) ?? (await hostImage(runtime.store, name, request)));
  const { instructions, escape } = readInstructions(context.dockerfile);
  const id = await new Build(runtime, source, request, context, parents, escape).run(instructions);
  const warnings = new Map(
    [...parents.values()].flatMap((image) => image.warnings.map((note) => [note.message, note])),
  );
  return { id, warnings: [...warnings.values()] };
}
