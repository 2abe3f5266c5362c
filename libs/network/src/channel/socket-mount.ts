import type { Socket } from "node:net";
import { nodeMount, withNode } from "@benchgate/downloads";
import { type Mount, type NetworkRequest, type Sandbox, type Services } from "@benchgate/registry";
import { execUntil } from "@benchgate/registry";
import { SocketFolder } from "./sockets.js";

/** What a program prints once it listens. */
const PORTS = /^\[[\d,]+\]\n$/;

/** Ends with the first line of a program that lives on. */
const IN_BACKGROUND = `{ "$@" </dev/null 2>/dev/null & } | { read -r line; echo "$line"; }`;

/** The ports on which a program listens, or why it does not. */
type Started = { ports: number[]; again: () => Promise<Started> } | { problem: string };

/** Sockets of this process and a Node, mounted in a sandbox, for a program there that leads ports to them. */
export class SocketMount {
  private constructor(
    private readonly services: Services,
    private readonly signal: AbortSignal,
    private readonly target: string,
    readonly folder: SocketFolder,
    readonly mounts: readonly Mount[],
  ) {}

  static async open(
    services: Services,
    { scratchDir, signal }: NetworkRequest,
    target: string,
  ): Promise<SocketMount> {
    // Not Node's usual place, where the agent may mount it too.
    const node = await nodeMount(services, `${target}-node`);
    const folder = await SocketFolder.create(scratchDir);
    const mounts = [node, { source: folder.path, target, readOnly: true }];
    return new SocketMount(services, signal, target, folder, mounts);
  }

  /** Gives the new socket's path in the sandbox. */
  async listen(accept: (connection: Socket) => void): Promise<string> {
    return `${this.target}/${await this.folder.listen(accept)}`;
  }

  /** Starts a script, as root so that other users cannot signal it. `argument` is read at each start. */
  start(sandbox: Sandbox, script: string, argument: object): Promise<Started> {
    const { signal } = this;
    const run = async (node: string): Promise<Started> => {
      const command = ["/bin/sh", "-c", IN_BACKGROUND, "sh", node, "-e", script, JSON.stringify(argument)];
      const request = { command, user: "0", cwd: "/", env: { NODE_OPTIONS: "" }, timeoutSec: 120, signal };
      const { stdout, stderr } = await execUntil(sandbox, request, PORTS);
      if (PORTS.test(stdout)) return { ports: JSON.parse(stdout) as number[], again: () => run(node) };
      return { problem: stdout.trim() || stderr.trim() || "the forwarder did not start" };
    };
    const ran = (started: Started): boolean => "ports" in started;
    return withNode(this.services, { sandbox, signal, target: `${this.target}-node`, run, ran });
  }
}
