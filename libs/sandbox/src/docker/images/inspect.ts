import type { Image } from "@benchgate/registry";
import { z } from "zod";
import type { Engine } from "../engine/engine.js";
import { isRefusal, Refusal } from "../engine/errors.js";
import { imageMissing } from "./pull.js";

export interface ImageFacts {
  id: string;
  workdir: string;
  user: string;
  volumes: string[];
  /** Its `ONBUILD` steps. */
  triggers: string[];
}

const imageSchema = z.object({
  Id: z.string(),
  Config: z
    .object({
      WorkingDir: z.string().nullish(),
      User: z.string().nullish(),
      Volumes: z.record(z.string(), z.unknown()).nullish(),
      OnBuild: z.array(z.string()).nullish(),
    })
    .nullish(),
});

/** The name goes into a request's path, so it must not be able to leave it. */
const IMAGE_NAME = /^\w[\w.:@-]*(\/\w[\w.:@-]*)*$/;

const TRIES = 5;

/** Null if the engine lacks the image. */
export async function inspectImage(
  engine: Engine,
  name: string,
  signal: AbortSignal,
  triesLeft = TRIES,
): Promise<ImageFacts | null> {
  const malformed = (): Error => imageMissing(JSON.stringify(name), "that is not an image's name");
  if (!IMAGE_NAME.test(name)) throw malformed();
  try {
    const { Id, Config } = await engine.call(
      `inspect ${name}`,
      ({ getJson }) => getJson(`/images/${name}/json`, imageSchema),
      { signal },
    );
    return {
      id: Id,
      workdir: Config?.WorkingDir || "/",
      user: Config?.User ?? "",
      volumes: Object.keys(Config?.Volumes ?? {}),
      triggers: Config?.OnBuild ?? [],
    };
  } catch (error) {
    if (isRefusal(error, /invalid reference|must be lowercase/i)) throw malformed();
    // To name an image's parent, Podman reads every image, and fails if one is removed meanwhile.
    if (triesLeft > 1 && isRefusal(error, /ImageData|ImageInspect|layer not known/))
      return inspectImage(engine, name, signal, triesLeft - 1);
    if (error instanceof Refusal && error.status === 404) return null;
    throw error;
  }
}

/** The engine counts in nanoseconds, and 0 is its default. */
const seconds = z
  .number()
  .nullish()
  .transform((nanoseconds) => (nanoseconds ? nanoseconds / 1e9 : undefined));

const checkSchema = z
  .object({
    Test: z.array(z.string()).nullish(),
    Interval: seconds,
    Timeout: seconds,
    StartPeriod: seconds,
    StartInterval: seconds,
    Retries: z.number().nullish(),
  })
  .nullish();

const startupSchema = z.object({
  Config: z.object({ Entrypoint: z.array(z.string()).nullish(), Healthcheck: checkSchema }).nullish(),
  Healthcheck: checkSchema,
});

/** What the engine would run in a container of this image, beside its command. */
export async function readStartup(engine: Engine, id: string): Promise<Omit<Image, "id" | "warnings">> {
  // Podman tells of a health check only through its own API.
  const path = `${engine.podman === null ? "" : "/v4.0.0/libpod"}/images/${id}/json`;
  const { Config, Healthcheck } = await engine.callWithRetries(`inspect ${id}`, ({ getJson }) =>
    getJson(path, startupSchema),
  );
  const check = Config?.Healthcheck ?? Healthcheck;
  const [kind = "NONE", ...rest] = check?.Test ?? [];
  const startup = Config?.Entrypoint?.[0] ? { entrypoint: Config.Entrypoint } : {};
  if (!check || kind === "NONE") return startup;
  const healthcheck = {
    command: kind === "CMD-SHELL" ? ["/bin/sh", "-c", ...rest] : rest,
    intervalSec: check.Interval,
    timeoutSec: check.Timeout,
    startPeriodSec: check.StartPeriod,
    startIntervalSec: check.StartInterval,
    retries: check.Retries || undefined,
  };
  return { ...startup, healthcheck };
}
