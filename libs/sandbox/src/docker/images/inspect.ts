import { z } from "zod";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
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
    if (!(error instanceof Refusal)) throw error;
    if (/invalid reference|must be lowercase/i.test(error.said)) throw malformed();
    // To name an image's parent, Podman reads every image, and fails if one is removed meanwhile.
    if (triesLeft > 1 && /ImageData|ImageInspect|layer not known/.test(error.said))
      return inspectImage(engine, name, signal, triesLeft - 1);
    if (error.status === 404) return null;
    throw error;
  }
}
