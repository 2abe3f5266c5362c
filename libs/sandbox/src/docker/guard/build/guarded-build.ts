import { posix } from "node:path";
import { unescape } from "node:querystring";
import type { ImageRequest } from "@benchgate/registry";
import {
  type Instruction,
  type PredictWord,
  cannotGuard,
  digestOf,
  instructionLine,
  mapInstructions,
  parseDockerfile,
  instructionPaths,
  readInstructions,
} from "@benchgate/task";
import { type Dockerfile, platformArguments } from "../../../shared/index.js";
import type { Engine } from "../../engine/engine.js";
import { type BuildPlan, build } from "../../images/build.js";
import { PLATFORM_ARGUMENT } from "../../images/builders.js";
import type { ImageFacts } from "../../images/inspect.js";
import type { Guard, GuardRequest } from "../guard.js";
import type { Holder } from "../holder.js";
import { forClassic } from "./classic.js";
import { FileImages } from "./files.js";
import {
  checkTrigger,
  escaped,
  FETCH_IN_RUN,
  IS_URL,
  linesOf,
  literalDockerfile,
  refusalsFor,
} from "./literal.js";
import { withSafeMounts } from "./mounts.js";
import { checkRegistry } from "./reach.js";
import { podmanTriggers } from "./triggers.js";

/** A parent in `FROM`, whose `ONBUILD` steps run in the build. */
export interface Base {
  facts: ImageFacts;
  line: number;
  /** Whether the configuration chose it, or a guarded build made it. */
  trusted: boolean;
}

/** The parts of one request for an image that the guard changes. */
export class GuardedBuild {
  constructor(
    private readonly engine: Engine,
    private readonly guard: Guard,
    private readonly home: string,
    private readonly request: ImageRequest & GuardRequest,
  ) {}

  checkRegistry(name: string): Promise<void> {
    return checkRegistry(name, () => this.guard.addresses(this.request));
  }

  async literal(dockerfile: Dockerfile): Promise<Dockerfile> {
    const text = literalDockerfile(dockerfile, await this.platformArguments(dockerfile));
    return { ...parseDockerfile(text), path: dockerfile.path, text };
  }

  /** The plan's Dockerfile is one that `literal` gave. */
  async build(plan: BuildPlan, bases: readonly Base[]): Promise<void> {
    const { engine, guard, request } = this;
    const triggers = await this.triggersOf(plan.dockerfile, bases);
    const unread = engine.podman !== null && bases.some(({ trusted }) => trusted);
    const online = request.network && (triggers.length > 0 || unread || usesNetwork(plan.dockerfile));
    const builder = online && plan.builder === "buildkit" ? "classic" : plan.builder;
    const files = new FileImages(engine, this.home, plan);
    const text = await this.respelled(plan.dockerfile, files, online, builder !== plan.builder);
    let holder: Holder | undefined;
    try {
      await files.make(request, () => guard.addresses(request));
      // The classic builder cannot be told to run steps without raw sockets.
      if (online)
        holder = await (builder === "classic" ? guard.holdBehindRouter(request) : guard.hold(request));
      const networkOptions = holder && (await joining(holder));
      const guarded = { ...plan, builder, dockerfile: { ...plan.dockerfile, text }, networkOptions };
      await build(engine, guarded, { ...request, network: online });
    } catch (error) {
      if (!request.signal.aborted) await holder?.ensureRunning();
      throw error;
    } finally {
      // Whatever cannot be removed now has the run's label, so `removeRun` finds it.
      await Promise.allSettled([holder?.remove(), files.remove()]);
    }
  }

  private async triggersOf({ path }: Dockerfile, bases: readonly Base[]): Promise<string[]> {
    const all: string[] = [];
    for (const base of bases) {
      const { engine, home, request } = this;
      const hidden = engine.podman !== null && !base.trusted;
      const triggers = hidden
        ? await podmanTriggers(engine, home, base.facts.id, request.signal)
        : base.facts.triggers;
      for (const trigger of triggers) checkTrigger(trigger, refusalsFor(path, base));
      all.push(...triggers);
    }
    return all;
  }

  private async respelled(
    dockerfile: Dockerfile,
    files: FileImages,
    online: boolean,
    toClassic: boolean,
  ): Promise<string> {
    const { path, text } = dockerfile;
    const given = await this.platformArguments(dockerfile);
    // An argument is part of each later step's key, so no layer crosses between guarded builds and others.
    const mark = `ARG BENCHGATE_GUARD=${digestOf([this.request.guard]).slice(0, 16)}`;
    const steps = mapInstructions(text, given, (instruction, predict, escape) => {
      const refuse = refusalsFor(path, instruction);
      const parts =
        instruction.keyword === "ADD"
          ? splitAdd(instruction, predict, escape, files, path)
          : [withSafeMounts(instruction, this.engine.podman, refuse)];
      return parts.flatMap((each) => [
        ...(toClassic ? forClassic(each, escape, files, refuse) : linesOf(each)),
        ...(online && each.keyword === "FROM" ? [mark] : []),
      ]);
    });
    const directives = text.slice(0, text.search(/^[^#]/m));
    const defaults = toClassic ? Object.entries(given).map(([name, value]) => `ARG ${name}="${value}"`) : [];
    return `${directives}${[...defaults, ...steps.flat()].join("\n")}\n`;
  }

  private async platformArguments({ text }: Dockerfile): Promise<Record<string, string>> {
    return PLATFORM_ARGUMENT.test(text) ? platformArguments(await this.guard.architecture()) : {};
  }
}

function usesNetwork({ text }: Dockerfile): boolean {
  return readInstructions(text).instructions.some(
    ({ keyword, flags }) =>
      keyword === "ONBUILD" ||
      (keyword === "RUN" && !flags.some(([name, value]) => name === "network" && value === "none")),
  );
}

/** An `ADD` with URLs becomes one instruction for each source. A URL's is a `COPY` of what we fetch. */
function splitAdd(
  add: Instruction,
  predict: PredictWord,
  escape: string,
  files: FileImages,
  path: string,
): Instruction[] {
  const words = instructionPaths(add);
  const sources = words.slice(0, -1).map((word) => ({ word, url: predict(word) ?? "" }));
  if (!sources.some(({ url }) => IS_URL.test(url))) return [add];
  const withSource = (word: string): Pick<Instruction, "json" | "rest"> => {
    const json = [word, ...words.slice(-1)];
    return { json, rest: JSON.stringify(json) };
  };
  const { chmod = "600", checksum, ...others } = Object.fromEntries(add.flags);
  const flags = Object.entries(others);
  const refuse = refusalsFor(path, add);
  if (!/^[0-7]{3,4}$/.test(chmod) || flags.some(([name]) => name !== "chown" && name !== "link"))
    throw refuse(`the engine itself would fetch for \`${instructionLine(add)}\``, FETCH_IN_RUN);

  const place = `${path}, line ${add.line}`;
  return sources.map(({ word, url }) => {
    if (!IS_URL.test(url)) return { ...add, ...withSource(word) };
    const name = posix.basename(unescape(url.replace(/^\w+:\/\/[^/]*|[?#].*/g, ""))) || "download";
    const wanted = { url, checksum: checksum && (predict(checksum) ?? checksum), place };
    const file = files.fetched(name, wanted, parseInt(chmod, 8));
    return {
      ...add,
      keyword: "COPY",
      flags: [["from", file.image], ...flags],
      ...withSource(escaped(file.path, escape)),
    };
  });
}

/** The build options that run each step in the holder's network. */
async function joining({ container }: Holder): Promise<object> {
  if (container.engine.podman === null) return { networkmode: `container:${container.id}` };
  const Path = (await container.inspect()).NetworkSettings.SandboxKey;
  // Podman takes anything but an absolute path for the name of an ordinary network.
  if (!Path.startsWith("/"))
    throw cannotGuard("Podman does not say where a container's network namespace is");
  return {
    nsoptions: JSON.stringify([{ Name: "network", Host: false, Path }]),
    dropcaps: JSON.stringify(["CAP_NET_RAW", "CAP_NET_ADMIN"]),
  };
}
