import type { Image } from "@benchgate/registry";
import { z } from "zod";
import { Refusal } from "../engine/errors.js";
import type { Container } from "./container.js";

const committedSchema = z.object({ Id: z.string() });
/** A commit shows no progress, however much it has to write, so it gets this many times the usual limit. */
const STALLS = 6;

/** The image takes the container's labels, the run's among them, and its user unless `user` is given. */
export async function takeSnapshot(
  container: Container,
  volumes: readonly string[],
  user: string | null,
): Promise<Image> {
  const id = await commit(container, user, true).catch((error: unknown) => {
    // Without cgroups, an engine cannot pause.
    if (error instanceof Refusal && /paus|cgroup/i.test(error.said)) return commit(container, user, false);
    throw error;
  });
  const warnings = volumes.map((path) => ({
    kind: "snapshot-incomplete",
    message: `The snapshot lacks changes under ${path}, which the image declares as a VOLUME.`,
  }));
  return { id, warnings };
}

async function commit({ engine, api, id }: Container, user: string | null, pause: boolean): Promise<string> {
  // Podman needs a body, and dockerode sends none for an empty object.
  const request = {
    _query: { container: id, pause, ...(user && { changes: `USER ${user}` }) },
    _body: { Labels: {} },
  };
  const stallMs = STALLS * engine.timeouts.stallMs;
  const reply = await engine.call<unknown>(
    "take a snapshot",
    ({ abortSignal }) => api.commit({ ...request, abortSignal }),
    { stallMs },
  );
  return `sha256:${committedSchema.parse(reply).Id.replace("sha256:", "")}`;
}
