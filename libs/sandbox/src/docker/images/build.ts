import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { ImageRequest } from "@benchgate/registry";
import {
  type BenchgateError,
  type ContextEntry,
  infrastructureError,
  tailOf,
  taskError,
} from "@benchgate/task";
import { z } from "zod";
import { type Dockerfile, packEntries } from "../../shared/index.js";
import type { Call, Engine } from "../engine/engine.js";
import { Refusal, unreachable } from "../engine/errors.js";
import { causeOf } from "./build-failure.js";
import type { Builder } from "./builders.js";
import { type ProgressEvent, progressEvents } from "./progress.js";
import { pullFailure } from "./pull.js";
import { traceText } from "./trace.js";

export interface BuildPlan {
  context: string;
  entries: readonly ContextEntry[];
  /** Its text names the parents as the engine knows them. */
  dockerfile: Dockerfile;
  builder: Builder;
  tag: string;
  /** Options of the request that replace the engine's own network. */
  networkOptions?: object | undefined;
}

const DOCKERFILE = ".benchgate.Dockerfile";
const TASK = "build an image";
const KEPT_CHARACTERS = 16_384;
const builtSchema = z.object({ ID: z.string() });
const STEP = /^(?:\[\d+\/\d+\] )?step \d+(?:\/\d+)? ?: (.*)/gim;

export async function build(engine: Engine, plan: BuildPlan, request: ImageRequest): Promise<void> {
  const { signal, network } = request;
  async function send(log: BuildLog, { abortSignal, tracked }: Call): Promise<void> {
    const files = { ...(await ignoreFile(plan)), [DOCKERFILE]: plan.dockerfile.text };
    const tar = packEntries(plan.context, plan.entries, files);
    let reply: NodeJS.ReadableStream | undefined;
    try {
      const options = { ...optionsFor(plan, network), ...plan.networkOptions, abortSignal };
      reply = await engine.docker.buildImage(Readable.from(tracked(tar)), options);
      let built = false;
      for await (const event of progressEvents(TASK, tracked(reply))) {
        built ||= builtSchema.safeParse(event.aux).success;
        log.add(event);
      }
      if (!built) throw unreachable(engine.endpoint.address, TASK, "its reply ended without an image");
    } finally {
      tar.destroy();
      // dockerode closes BuildKit's session only on this event, which a failed build never sends.
      if (plan.builder === "buildkit") reply?.emit("end");
    }
  }

  for (let attempt = 1; ; attempt += 1) {
    const log = new BuildLog(request.onLog);
    try {
      // A step may be quiet for as long as the caller's signal allows.
      const options = { signal, stallMs: Infinity };
      await engine.call(TASK, (call) => send(log, call), options);
      return;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const cause = causeOf(error, log.step);
      if (cause === "race" && attempt < 3) continue;
      if (cause === "parent") throw pullFailure(`for ${plan.dockerfile.path}`, error);
      if (cause === "download") {
        const message = `${plan.dockerfile.path}: cannot fetch for an ADD: ${error.said.trim()}. Run again.`;
        throw infrastructureError("pull-failed", message, error);
      }
      throw cause === "task" ? log.failure(plan.dockerfile.path, error.said) : error;
    }
  }
}

function optionsFor({ builder, tag, dockerfile }: BuildPlan, network: boolean): object {
  const common = { t: tag, dockerfile: DOCKERFILE, rm: true, forcerm: true };
  const version = builder === "buildkit" ? "2" : "1";
  if (builder !== "podman") return { ...common, version, ...(!network && { networkmode: "none" }) };
  return {
    ...common,
    excludes: JSON.stringify([DOCKERFILE]),
    // Its layer cache does not see changes to mounted files.
    nocache: dockerfile.buildkitSyntax.some(({ feature }) => feature === "RUN --mount"),
    // Podman takes Docker's "none" for its default, which is the host's network.
    ...(!network && { networkmode: "NetworkDisabled" }),
  };
}

/** Docker keeps the Dockerfile out of `COPY . .` only if the ignore file names it. */
async function ignoreFile({ builder, context, entries }: BuildPlan): Promise<Record<string, string>> {
  if (builder !== "classic") return {};
  const copied = entries.some(({ path, type }) => path === ".dockerignore" && type === "file");
  const rules = copied ? await readFile(join(context, ".dockerignore"), "utf8") : ".dockerignore";
  return { ".dockerignore": `${rules}\n${DOCKERFILE}\n` };
}

class BuildLog {
  /** The step that began last. BuildKit runs several at once, so only its error names one. */
  step = "";
  private text = "";

  constructor(private readonly onLog: ImageRequest["onLog"]) {}

  add({ id, aux, stream = "" }: ProgressEvent): void {
    const text = id === "moby.buildkit.trace" && typeof aux === "string" ? traceText(aux) : stream;
    if (!text) return;
    this.step = [...text.matchAll(STEP)].at(-1)?.[1] ?? this.step;
    this.text = (this.text + text).slice(-KEPT_CHARACTERS);
    this.onLog?.(text);
  }

  failure(path: string, said: string): BenchgateError {
    const heading = `${path} does not build${this.step && ` at \`${this.step}\``}: ${said.trim()}`;
    return taskError("build-failed", `${heading}\n${tailOf(this.text)}`.trimEnd());
  }
}
