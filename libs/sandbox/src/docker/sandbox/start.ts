import { stat } from "node:fs/promises";
import type { Sandbox, SandboxSpec } from "@benchgate/registry";
import { ifExists, infrastructureError, taskError, usageError } from "@benchgate/task";
import type Docker from "dockerode";
import { limitNotes, newSandboxToken } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import type { ImageFacts } from "../images/inspect.js";
import { imageGone } from "../images/store.js";
import { removeContainer } from "../remove.js";
import { Container, UNKNOWN_USER, unknownUser } from "./container.js";
import type { Limiter } from "./limiter.js";
import { createRequest } from "./request.js";
import { DockerSandbox, type Started } from "./sandbox.js";

const NO_SHELL = /\/bin\/sh.*(not found|no such file|permission denied)/i;

export type Creator = (request: Docker.ContainerCreateOptions) => Promise<Container>;

export async function startSandbox(
  engine: Engine,
  limiter: Limiter,
  spec: SandboxSpec,
  image: ImageFacts,
  creator: Creator = (request) => create(engine, request),
  wrap = (container: Container, started: Started): Sandbox => new DockerSandbox(container, started),
): Promise<Sandbox> {
  await checkSpec(engine, spec);
  const token = newSandboxToken();
  const defaultUser = rootOnPodman(engine, image);
  for (;;) {
    spec.signal.throwIfAborted();
    const sent = limiter.accepted(spec.limits);
    let container: Container | undefined;
    try {
      container = await creator({ ...createRequest(spec, sent, token), ...(defaultUser && { User: "0:0" }) });
      await launch(container);
      const unenforced = await limiter.unenforced(container, spec.limits, sent);
      spec.signal.throwIfAborted();
      const warnings = limitNotes(unenforced, "docker");
      return wrap(container, {
        spec,
        image,
        token,
        defaultUser,
        warnings,
        limitsMemory: !("memoryMb" in unenforced),
      });
    } catch (error) {
      // The first error is the one to tell. What stays has the run's label, so `removeRun` finds it.
      if (container) await removeContainer(engine, container.id).catch(() => undefined);
      if (!(error instanceof Refusal)) throw error;
      if (!limiter.learnRefusal(sent, error.said)) throw startFailure(error, image);
    }
  }
}

/**
 * Podman looks the container's user up for each download, which takes a quarter of the time if that is
 * `0:0`. So root's containers are made that way, and their commands name the image's user, which has its groups.
 */
function rootOnPodman({ podman }: Engine, { user }: ImageFacts): string | null {
  return podman !== null && ["", "0", "root"].includes(user) ? user || "0" : null;
}

export async function checkSpec({ endpoint }: Engine, { network, mounts }: SandboxSpec): Promise<void> {
  if (network.mode === "allowlist") {
    const fix = 'Use "public" or "no-network".';
    throw taskError("unsupported", `The docker provider cannot enforce the network mode "allowlist". ${fix}`);
  }
  for (const { source } of mounts) {
    if (!("socketPath" in endpoint)) {
      const why = `the engine at ${endpoint.address} does not see this machine's folders`;
      throw usageError(
        "unsupported",
        `Cannot mount ${source}: ${why}. Agents' CLIs, the gateway and the egress proxy need mounts, so use an engine on a local socket.`,
      );
    }
    if (!(await ifExists(stat(source)))) {
      throw infrastructureError("mount-missing", `Cannot mount ${source}: it does not exist.`);
    }
  }
}

/** Neither this nor `launch` heeds the spec's signal: a request cut short could leave a container that we do not know of. */
export async function create(engine: Engine, body: Docker.ContainerCreateOptions): Promise<Container> {
  const { id } = await engine.call("create a sandbox", ({ abortSignal }) => {
    // Otherwise dockerode repeats the whole body in the URL.
    const request = { _query: {}, _body: body, abortSignal };
    return engine.docker.createContainer(request);
  });
  return new Container(engine, id);
}

export async function launch({ engine, api }: Container): Promise<void> {
  await engine.call("start a sandbox", ({ abortSignal }) => api.start({ abortSignal }));
}

function startFailure(error: Refusal, image: ImageFacts): Error {
  const { said } = error;
  if (/no such image|image not known/i.test(said)) return imageGone(image.id);
  if (UNKNOWN_USER.test(said)) return unknownUser(image.user);
  if (NO_SHELL.test(said)) {
    const fix = "Build on an image that has a shell, such as Debian or Alpine.";
    return taskError(
      "image-unusable",
      `The image has no /bin/sh that runs, and every command needs it. ${fix}`,
      error,
    );
  }
  if (/minimum memory limit|memory limit too low|not a directory|needs to be an absolute path/i.test(said)) {
    return taskError("bad-environment", `The engine refuses the task's settings: ${said}. Mend task.toml.`);
  }
  return error;
}
