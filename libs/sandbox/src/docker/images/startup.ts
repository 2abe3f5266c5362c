import type { Image } from "@benchgate/registry";
import { z } from "zod";
import type { Engine } from "../engine/engine.js";

export type Startup = Pick<Image, "entrypoint" | "healthcheck">;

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

const imageSchema = z.object({
  Config: z.object({ Entrypoint: z.array(z.string()).nullish(), Healthcheck: checkSchema }).nullish(),
  Healthcheck: checkSchema,
});

/** What the engine would run in a container of this image, beside its command. */
export async function readStartup(engine: Engine, id: string): Promise<Startup> {
  // Podman tells of a health check only through its own API.
  const path = `${engine.podman === null ? "" : "/v4.0.0/libpod"}/images/${id}/json`;
  const { Config, Healthcheck } = await engine.callWithRetries(`inspect ${id}`, ({ getJson }) =>
    getJson(path, imageSchema),
  );
  const check = Config?.Healthcheck ?? Healthcheck;
  const [kind = "NONE", ...rest] = check?.Test ?? [];
  return {
    ...(Config?.Entrypoint?.[0] && { entrypoint: Config.Entrypoint }),
    ...(check &&
      kind !== "NONE" && {
        healthcheck: {
          command: kind === "CMD-SHELL" ? ["/bin/sh", "-c", ...rest] : rest,
          intervalSec: check.Interval,
          timeoutSec: check.Timeout,
          startPeriodSec: check.StartPeriod,
          startIntervalSec: check.StartInterval,
          retries: check.Retries || undefined,
        },
      }),
  };
}
