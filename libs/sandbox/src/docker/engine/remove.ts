import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@benchgate/task";
import { RUN_LABEL, unless } from "../../shared/index.js";
import type { Engine } from "./engine.js";
import { isRefusal } from "./errors.js";

type Labelled = { Labels?: Record<string, string> | null };
type Listing<T> = (query: object) => Promise<T[] | null>;

const GONE = /no such volume|network.* not found/i;
const IN_USE = /in use|being used|dependent child/i;

export async function removeContainer(engine: Engine, id: string): Promise<void> {
  const deadline = Date.now() + engine.timeouts.silenceMs;
  for (;;) {
    try {
      await engine.call("remove a sandbox", ({ abortSignal }) => {
        const options = { force: true, v: true, abortSignal };
        return engine.docker.getContainer(id).remove(options);
      });
      return;
    } catch (error) {
      if (isRefusal(error, /no such container|already been removed/i, 404)) return;
      // Another process is removing it, and it is not gone until that is done. Podman also waits for the
      // removal of those that share its network.
      const busy = isRefusal(error, /state improper|dependent containers/, 409);
      if (!busy || Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

/** Rejects only once every removal has ended. */
export async function removeContainers(engine: Engine, ids: readonly string[]): Promise<void> {
  const removals = ids.map((id) => removeContainer(engine, id));
  await Promise.allSettled(removals);
  await Promise.all(removals);
}

/** Podman looks at every container first, and fails if another client removes one meanwhile. */
export async function removeResource(engine: Engine, kind: "network" | "volume", id: string): Promise<void> {
  const resource = kind === "network" ? engine.docker.getNetwork(id) : engine.docker.getVolume(id);
  await engine.callWithRetries(`remove a ${kind}`, ({ abortSignal }) =>
    unless(resource.remove({ abortSignal }), (error) => GONE.test(messageOf(error))),
  );
}

/** An image that is still in use stays, until `removeRun` has removed what uses it. */
export async function removeImage(engine: Engine, id: string): Promise<void> {
  const removal = engine.call("remove a snapshot", ({ abortSignal }) =>
    engine.docker.getImage(id).remove({ noprune: true, abortSignal }),
  );
  await unless(removal, (error) => isRefusal(error, IN_USE, 404, 409));
}

/** Goes by `RUN_LABEL`, which every network, volume and container has, and so every image committed from one. */
export async function removeRun(engine: Engine, runId: string): Promise<void> {
  const { docker } = engine;
  const filters = JSON.stringify({ label: [`${RUN_LABEL}=${runId}`] });
  async function list<T extends Labelled>(what: string, ask: Listing<T>): Promise<T[]> {
    const all = await engine.callWithRetries(`list ${what}`, ({ abortSignal }) =>
      ask({ filters, abortSignal }),
    );
    // Engines differ in how loosely a filter matches.
    return (all ?? []).filter(({ Labels }) => Labels?.[RUN_LABEL] === runId);
  }

  const containers = await list("sandboxes", (query) => docker.listContainers({ ...query, all: true }));
  const ids = containers.map(({ Id }) => Id);
  await removeContainers(engine, ids);
  const [images, networks, volumes] = await Promise.all([
    list("snapshots", (query) => docker.listImages({ ...query, all: true })),
    list("networks", (query) => docker.listNetworks(query)),
    list("volumes", async (query) => (await docker.listVolumes(query)).Volumes),
  ]);
  for (const { Name } of networks) await removeResource(engine, "network", Name);
  for (const { Name } of volumes) await removeResource(engine, "volume", Name);
  const left = new Set(images);
  while (left.size > 0) {
    const parents = new Set([...left].map(({ ParentId }) => ParentId.replace("sha256:", "")));
    for (const image of [...left].filter(({ Id }) => !parents.has(Id.replace("sha256:", "")))) {
      await removeImage(engine, image.Id);
      left.delete(image);
    }
  }
}
