import { stat } from "node:fs/promises";
import type { Sandbox, SandboxSpec } from "@benchgate/registry";
import { type Limits, ifExists, taskError, usageError } from "@benchgate/task";
import type Docker from "dockerode";
import { mountMissing, newSandboxToken, orUndo, refuseAllowlist, unknownUser } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import { imageGone } from "../images/cache.js";
import type { ImageFacts } from "../images/inspect.js";
import { Container, UNKNOWN_USER } from "./container.js";
import type { LimitSupport } from "./limits.js";
import { containerRequest, firstProcess } from "./request.js";
import { type GuardedNetwork, DockerSandbox } from "./sandbox.js";

const NO_SHELL = /\/bin\/sh.*(not found|no such file|permission denied)/i;

export type CreateContainer = (request: Docker.ContainerCreateOptions) => Promise<Container>;

/** Where a sandbox goes, if not on the engine's own network. */
interface Placement {
  create?: CreateContainer;
  network?: GuardedNetwork | undefined;
}

export async function startSandbox(
  engine: Engine,
  limits: LimitSupport,
  spec: SandboxSpec,
  image: ImageFacts,
  { create = (request) => Container.create(engine, request), network }: Placement = {},
): Promise<Sandbox> {
  const token = newSandboxToken();
  const defaultUser = rootOnPodman(engine, image);
  const user = defaultUser && { User: "0:0" };
  const make: CreateContainer = (request) => create({ ...request, ...firstProcess(token), ...user });
  return startContainer(engine, limits, spec, make, async (container, sent) => {
    const unenforced = await limits.unenforced(container, spec.limits, sent);
    spec.signal.throwIfAborted();
    return new DockerSandbox(container, { spec, image, token, defaultUser, unenforced, network });
  }).catch((error: unknown) => {
    throw error instanceof Refusal ? startFailure(error, image) : error;
  });
}

/** Starts a container and gives it to `use`. If the engine refuses a limit, it starts another without that limit. */
export async function startContainer<T>(
  engine: Engine,
  limits: LimitSupport,
  spec: SandboxSpec,
  make: CreateContainer,
  use: (container: Container, sent: Limits) => Promise<T>,
): Promise<T> {
  await checkSpec(engine, spec);
  for (;;) {
    spec.signal.throwIfAborted();
    const sent = limits.accepted(spec.limits);
    try {
      const container = await make(containerRequest(spec, sent));
      const started = container.start().then(() => use(container, sent));
      return await orUndo(started, () => container.remove());
    } catch (error) {
      if (!(error instanceof Refusal) || !limits.learnRefusal(sent, error.said)) throw error;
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

async function checkSpec({ endpoint }: Engine, { network, mounts }: SandboxSpec): Promise<void> {
  refuseAllowlist("docker", network);
  for (const { source } of mounts) {
    if (!("socketPath" in endpoint)) {
      const why = `the engine at ${endpoint.address} does not see this machine's folders`;
      const fix =
        "Agents' CLIs, the gateway and the egress proxy need mounts, so use an engine on a local socket.";
      throw usageError("unsupported", `Cannot mount ${source}: ${why}. ${fix}`);
    }
    if (!(await ifExists(stat(source)))) throw mountMissing(source);
  }
}

function startFailure(error: Refusal, image: ImageFacts): Error {
  const { said } = error;
  if (/no such image|image not known/i.test(said)) return imageGone(image.id);
  if (UNKNOWN_USER.test(said)) return unknownUser(image.user);
  if (NO_SHELL.test(said)) {
    const fix = "Build on an image that has a shell, such as Debian or Alpine.";
    const message = `The image has no /bin/sh that runs, and every command needs it. ${fix}`;
    return taskError("image-unusable", message, error);
  }
  if (/minimum memory limit|memory limit too low|not a directory|needs to be an absolute path/i.test(said)) {
    return taskError("bad-environment", `The engine refuses the task's settings: ${said}. Mend task.toml.`);
  }
  return error;
}
