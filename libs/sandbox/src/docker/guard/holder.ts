import type Docker from "dockerode";
import { removeContainer } from "../remove.js";
import type { Container } from "../sandbox/container.js";

/** A container of ours that owns a guarded network namespace, for others to join. */
export class Holder {
  constructor(
    readonly container: Container,
    private readonly hostname: string,
    private readonly router?: Container,
  ) {}

  /** What a container needs to join. With raw sockets it could send packets past the rules. */
  get joining(): Docker.ContainerCreateOptions {
    const { engine, id } = this.container;
    return {
      // Docker gives it the holder's name by itself, and refuses to be told one.
      Hostname: engine.podman === null ? undefined : this.hostname,
      HostConfig: { NetworkMode: `container:${id}`, CapDrop: ["NET_RAW", "NET_ADMIN"] },
    };
  }

  /** Once those that joined it are gone. */
  async remove(): Promise<void> {
    const { engine, id } = this.container;
    await removeContainer(engine, id);
    if (this.router) await removeContainer(engine, this.router.id);
  }
}
