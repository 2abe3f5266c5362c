import type { Socket } from "node:net";
import { nodeMount, withNode } from "@benchgate/downloads";
import type { Mount, NetworkPhase, NetworkRequest, Sandbox, Services } from "@benchgate/registry";
import { infrastructureError, isBenchgateError } from "@benchgate/task";
import type { Inside, Interceptor } from "../proxy/inside.js";
import { ForwarderControl } from "./control.js";
import type { Route } from "./forwarder-script.js";
import { startForwarder } from "./forwarder.js";
import { Restarts } from "./restarts.js";
import { SocketFolder } from "./sockets.js";

const TARGET = "/benchgate/network";
/** Not the usual place, where the agent may mount Node too. */
const NODE_TARGET = "/benchgate/network-node";

/** Something of the host's to offer on a loopback port of the sandbox, or with 0 on any that is free. */
export interface Offer {
  port: number;
  accept: (connection: Socket, from: Inside) => void;
  /** Set for the proxy, which also gets the connections that the sandbox intercepts. */
  interceptor?: Interceptor;
}

/** Carries connections from a sandbox's loopback to this process, with no network between them. */
export class Channel {
  readonly restarts = new Restarts();
  private readonly controls: ForwarderControl[] = [];

  private constructor(
    private readonly services: Services,
    private readonly request: NetworkRequest,
    private readonly proxied: boolean,
    private readonly sockets: SocketFolder,
    readonly mounts: readonly Mount[],
  ) {}

  static async open(services: Services, request: NetworkRequest, proxied: boolean): Promise<Channel> {
    if (process.platform !== "linux") throw unreachable(`the host runs ${process.platform}`, proxied);
    const node = await nodeMount(services, NODE_TARGET);
    const sockets = await SocketFolder.create(request.scratchDir);
    const mounts = [node, { source: sockets.path, target: TARGET, readOnly: true }];
    return new Channel(services, request, proxied, sockets, mounts);
  }

  /** Why a connection of the sandbox's was not accepted, if one was not. */
  get failure(): unknown {
    return this.sockets.failure;
  }

  /** Gives the port of each offer. */
  async attach(sandbox: Sandbox, offers: readonly Offer[]): Promise<number[]> {
    if (offers.length === 0) return [];
    const listen = async (accept: (connection: Socket) => void): Promise<string> =>
      `${TARGET}/${await this.sockets.listen(accept)}`;
    const inside = new ForwarderControl(offers.find(({ interceptor }) => interceptor)?.interceptor);
    this.controls.push(inside);
    const control = await listen(inside.accept);
    const routes: Route[] = [];
    let proxyPath: string | undefined;
    for (const { port, accept, interceptor } of offers) {
      const path = await listen((connection) => accept(connection, inside));
      routes.push({ port, path });
      if (interceptor) proxyPath = path;
    }
    const { signal, neighbours = [] } = this.request;
    let node = "";
    const start = (): ReturnType<typeof startForwarder> =>
      startForwarder(sandbox, node, { control, routes, neighbours, proxyPath }, signal);
    const ports = await withNode(this.services, {
      sandbox,
      signal,
      target: NODE_TARGET,
      run: (program) => {
        node = program;
        return start();
      },
      ran: Array.isArray,
    }).catch((error: unknown) => {
      if (!isBenchgateError(error) || error.kind !== "node-unavailable") throw error;
      throw infrastructureError(error.kind, `${error.message} ${otherWay(this.proxied)}`, error);
    });
    if ("problem" in ports) throw unreachable(ports.problem, this.proxied);
    for (const [index, route] of routes.entries()) route.port = ports[index] ?? route.port;
    const restart = (): Promise<boolean> => start().then(Array.isArray);
    inside.onEnded = () => this.restarts.add(restart);
    return ports;
  }

  /** Once the proxy is in that phase. */
  enter(phase: NetworkPhase): Promise<void> {
    this.restarts.enter(phase);
    for (const control of this.controls) control.announcePhase();
    return this.roundTrip();
  }

  /** Starts every forwarder that has ended again, even one that was killed an instant ago. */
  async restartEnded(): Promise<void> {
    await this.roundTrip();
    await this.restarts.finish();
  }

  private async roundTrip(): Promise<void> {
    await Promise.all(this.controls.map((control) => control.roundTrip()));
  }

  close(): Promise<void> {
    this.restarts.stop();
    return this.sockets.close();
  }
}

function unreachable(why: string, proxied: boolean): Error {
  const cause = `The sandbox cannot reach benchgate through a mounted socket (${why}).`;
  const fix = "That needs an engine on this Linux machine: not a remote one, nor Docker Desktop.";
  return infrastructureError("channel-unavailable", `${cause} ${fix} ${otherWay(proxied)}`);
}

function otherWay(proxied: boolean): string {
  const pass = "set passCredentials to give a model agent its keys directly";
  return proxied
    ? `Otherwise keep to "public" or "no-network" for the whole trial, and ${pass}.`
    : `Otherwise ${pass}.`;
}
