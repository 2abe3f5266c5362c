import type { Image } from "@benchgate/registry";
import { z } from "zod";
import { unless } from "../../shared/index.js";
import type { Call } from "../engine/engine.js";
import { isRefusal } from "../engine/errors.js";
import type { Container } from "./container.js";

const committedSchema = z.object({ Id: z.string() });
/** A commit shows no progress, however much it has to write, so it gets this many times the usual limit. */
const STALLS = 6;

/** The image takes the container's labels, the run's among them, and its user unless `user` is given. */
export async function takeSnapshot(
  { engine, api, id }: Container,
  volumes: readonly string[],
  user: string | null,
): Promise<Image> {
  const commit = (pause: boolean): Promise<unknown> => {
    const _query = { container: id, pause, ...(user && { changes: `USER ${user}` }) };
    // Podman needs a body, and dockerode sends none for an empty object.
    const send = ({ abortSignal }: Call): Promise<unknown> =>
      api.commit({ _query, _body: { Labels: {} }, abortSignal });
    return engine.call("take a snapshot", send, { stallMs: STALLS * engine.timeouts.stallMs });
  };
  // Without cgroups, an engine cannot pause.
  const reply =
    (await unless(commit(true), (error) => isRefusal(error, /paus|cgroup/i))) ?? (await commit(false));
  const warnings = volumes.map((path) => ({
    kind: "snapshot-incomplete",
    message: `The snapshot lacks changes under ${path}, which the image declares as a VOLUME.`,
  }));
  return { id: `sha256:${committedSchema.parse(reply).Id.replace("sha256:", "")}`, warnings };
}
