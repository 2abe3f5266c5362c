import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { createLocks } from "@benchgate/git-runner";
import type { ImageRequest, ImageSource, SandboxProvider, SandboxSpec } from "@benchgate/registry";
import Docker from "dockerode";
import { onTestFinished } from "vitest";
import { type Files, tempFolder } from "#test/files";
import type { Timeouts } from "../src/docker/engine/engine.js";
import { DockerProvider } from "../src/docker/provider.js";

export const DEBIAN = process.env.BENCHGATE_TEST_IMAGE!;
export const BUSYBOX = process.env.BENCHGATE_TEST_BUSYBOX_IMAGE!;
export const ENGINE_SOCKET = process.env.DOCKER_HOST?.replace("unix://", "") ?? "";

export const unique = () => `test-${randomBytes(6).toString("hex")}`;
export const rawEngine = () => new Docker({ socketPath: ENGINE_SOCKET });

/** `DOCKER_HOST` is always set, so no test tries the machine's usual sockets. */
export function newProvider(host = `unix://${ENGINE_SOCKET}`, timeouts?: Timeouts, env = {}) {
  const services = { home: process.env.HOME!, env: { ...env, DOCKER_HOST: host }, locks: createLocks() };
  return new DockerProvider(services, timeouts);
}

/** Removes the built images that tests got, so that a long-lived engine does not fill up with them. */
export async function removeBuilt(ids: Iterable<string>) {
  for (const id of [...new Set(ids)].reverse()) {
    const { RepoTags } = await rawEngine()
      .getImage(id)
      .inspect()
      .catch(() => ({ RepoTags: [] }));
    for (const tag of (RepoTags ?? []).filter((name) => name.includes("benchgate-build"))) {
      await rawEngine()
        .getImage(tag)
        .remove()
        .catch(() => undefined);
    }
  }
}

/** Short ways to images and sandboxes of one run, which are removed when the test ends. */
export function using(provider: SandboxProvider = newProvider()) {
  const runId = unique();
  const { signal } = new AbortController();
  const built: string[] = [];
  onTestFinished(async () => {
    await newProvider().removeRun(runId);
    await removeBuilt(built);
  });

  const image = (source: ImageSource, changes: Partial<ImageRequest> = {}) =>
    provider.image({ source, runId, network: false, signal, ...changes });
  const named = (name: string, changes: Partial<ImageRequest> = {}) =>
    image({ kind: "named", name }, changes);

  async function build(Dockerfile: string, files: Files = {}, changes: Partial<ImageRequest> = {}) {
    const context = tempFolder({ Dockerfile, ...files });
    const made = await image(
      { kind: "dockerfile", context, dockerfile: join(context, "Dockerfile"), parents: {} },
      changes,
    );
    built.push(made.id);
    return made;
  }

  const start = async (changes: Partial<SandboxSpec> = {}) =>
    provider.start({
      runId,
      image: changes.image ?? (await named(BUSYBOX)),
      network: { mode: "no-network" },
      limits: { cpus: null, memoryMb: null, storageMb: null },
      env: {},
      workdir: null,
      folders: [],
      mounts: [],
      signal,
      ...changes,
    });
  return { provider, runId, named, build, start };
}

export const sh = (script: string, more = {}) => ({ command: ["sh", "-c", script], ...more });

export const downloadOf = (source: string) => ({
  source,
  target: join(tempFolder(), "target"),
  ...({ maxFileBytes: 1e8, oversize: "skip", maxTotalBytes: 1e8, maxFiles: 100 } as const),
});

export async function isPodman() {
  return JSON.stringify((await rawEngine().version()).Components).includes("Podman");
}
