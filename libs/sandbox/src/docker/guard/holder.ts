import { infrastructureError } from "@benchgate/task";
import type Docker from "dockerode";
import { type Container, saysEnded } from "../sandbox/container.js";
import type { GuardedNetwork } from "../sandbox/sandbox.js";

/** A container of ours that owns a guarded network namespace, for others to join. */
export class Holder implements GuardedNetwork {
  private isDetached = false;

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

  /** For when our connection to one of its containers ends, which is the first sign that it was killed. */
  readonly onDetached = (): void => void (this.isDetached = true);

  /** The engine takes the network down with its holder. Until `onDetached`, this asks the engine nothing. */
  async ensureRunning(): Promise<void> {
    if (!this.isDetached) return;
    for (const container of this.router ? [this.container, this.router] : [this.container]) {
      await container.inspect().catch((error: unknown) => {
        if (!saysEnded(error)) throw error;
        const message = "The network broke: the guard's container, which holds it, was ended. Run again.";
        throw infrastructureError("network-broken", message, error);
      });
    }
  }

  /** Call it once the containers that joined its network are gone. */
  async remove(): Promise<void> {
    await this.container.remove();
    await this.router?.remove();
  }
}
