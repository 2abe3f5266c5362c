import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@benchgate/task";
import type Docker from "dockerode";
import { RUN_LABEL } from "../../shared/spec.js";
import type { Engine } from "./engine.js";
import { Refusal } from "./errors.js";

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
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 404 || /no such container|already been removed/i.test(error.said)) return;
      // Another process is removing it, and it is not gone until that is done. Podman also waits for the
      // removal of those that share its network.
      const busy = error.status === 409 || /state improper|dependent containers/.test(error.said);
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
    resource.remove({ abortSignal }).catch((error: unknown) => {
      if (!/no such volume|network.* not found/i.test(messageOf(error))) throw error;
    }),
  );
}

/** An image that is still in use stays, until `removeRun` has removed what uses it. */
export async function removeImage(engine: Engine, id: string): Promise<void> {
  try {
    await engine.call("remove a snapshot", ({ abortSignal }) =>
      engine.docker.getImage(id).remove({ noprune: true, abortSignal }),
    );
  } catch (error) {
    const tolerated =
      error instanceof Refusal && (error.status === 404 || error.status === 409 || IN_USE.test(error.said));
    if (!tolerated) throw error;
  }
}

/** Goes by `RUN_LABEL`, which every network, volume and container has, and so every image committed from one. */
export async function removeRun(engine: Engine, runId: string): Promise<void> {
  const query = { all: true, filters: JSON.stringify({ label: [`${RUN_LABEL}=${runId}`] }) };
  // Engines differ in how loosely a filter matches.
  const ofRun = ({ Labels }: { Labels?: Record<string, string> | null }): boolean =>
    Labels?.[RUN_LABEL] === runId;

  const containers = await engine.callWithRetries("list sandboxes", ({ abortSignal }) =>
    engine.docker.listContainers({ ...query, abortSignal }),
  );
  await removeContainers(
    engine,
    containers.filter(ofRun).map(({ Id }) => Id),
  );

  const { filters } = query;
  const [images, networks, { Volumes }] = await Promise.all([
    engine.callWithRetries("list snapshots", ({ abortSignal }) =>
      engine.docker.listImages({ ...query, abortSignal }),
    ),
    engine.callWithRetries("list networks", ({ abortSignal }) =>
      engine.docker.listNetworks({ filters, abortSignal }),
    ),
    engine.callWithRetries<{ Volumes: Docker.VolumeInspectInfo[] | null }>(
      "list volumes",
      ({ abortSignal }) => engine.docker.listVolumes({ filters, abortSignal }),
    ),
  ]);
  for (const { Name } of networks.filter(ofRun)) await removeResource(engine, "network", Name);
  for (const { Name } of (Volumes ?? []).filter(ofRun)) await removeResource(engine, "volume", Name);
  const left = new Set(images.filter(ofRun));
  while (left.size > 0) {
    const parents = new Set([...left].map(({ ParentId }) => ParentId.replace("sha256:", "")));
    for (const image of [...left].filter(({ Id }) => !parents.has(Id.replace("sha256:", "")))) {
      await removeImage(engine, image.Id);
      left.delete(image);
    }
  }
}
