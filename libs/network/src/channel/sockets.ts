import { once } from "node:events";
import { type FileHandle, chmod, mkdir, mkdtemp, open, rm } from "node:fs/promises";
import { type Server, type Socket, createServer } from "node:net";
import { dirname, join } from "node:path";

/** For each socket, so that the proxy's clients cannot crowd out the service's. */
export const MAX_CONNECTIONS = 512;

/**
 * A folder of unix sockets. Every user may connect to them, but only through a mount: the folder above is ours
 * alone.
 */
export class SocketFolder {
  /** Why a connection could not be accepted, as for want of descriptors. */
  failure: unknown;
  private readonly servers: Server[] = [];
  private readonly connections = new Set<Socket>();

  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
  ) {}

  static async create(parent: string): Promise<SocketFolder> {
    await mkdir(parent, { recursive: true });
    const path = join(await mkdtemp(join(parent, "network-")), "sockets");
    await mkdir(path);
    await chmod(path, 0o755);
    return new SocketFolder(path, await open(path));
  }

  /** Gives the new socket's name. */
  async listen(accept: (connection: Socket) => void): Promise<string> {
    const server = createServer({ allowHalfOpen: true }, (connection) => {
      this.connections.add(connection);
      connection.on("close", () => this.connections.delete(connection));
      connection.on("error", () => connection.destroy());
      accept(connection);
    });
    server.maxConnections = MAX_CONNECTIONS;
    const name = `${this.servers.push(server)}.sock`;
    // A socket's address holds 108 bytes, which the folder's own path may exceed.
    await once(server.listen(`/proc/self/fd/${this.handle.fd}/${name}`), "listening");
    server.on("error", (error) => (this.failure ??= error));
    await chmod(join(this.path, name), 0o666);
    return name;
  }

  async close(): Promise<void> {
    for (const server of this.servers.splice(0)) server.close();
    for (const connection of this.connections) connection.destroy();
    await this.handle.close();
    await rm(dirname(this.path), { recursive: true, force: true });
  }
}
