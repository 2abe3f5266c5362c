import type { Socket } from "node:net";
import type { NetworkPhase, NetworkRequest, Sandbox, Services } from "@benchgate/registry";
import { infrastructureError, isBenchgateError } from "@benchgate/task";
import type { Locator, Interceptor } from "../proxy/forwarder-contract.js";
import { ForwarderControl } from "./control.js";
import { type Plan, FORWARDER_SCRIPT } from "./forwarder-script.js";
import { Restarts } from "./restarts.js";
import { SocketMount } from "./socket-mount.js";

/** Something of the host's to offer on a loopback port of the sandbox, or with 0 on any that is free. */
interface ForwardedPort {
  port: number;
  accept: (connection: Socket, from: Locator) => void;
  /** Set for the proxy, which also gets the connections that the sandbox intercepts. */
  interceptor?: Interceptor;
}

/** Carries connections from a sandbox's loopback to this process, with no network between them. */
export class Channel {
  readonly restarts = new Restarts();
  private readonly controls: ForwarderControl[] = [];

  private constructor(
    private readonly neighbours: readonly string[],
    private readonly proxied: boolean,
    readonly sockets: SocketMount,
  ) {}

  static async open(services: Services, request: NetworkRequest, proxied: boolean): Promise<Channel> {
    if (process.platform !== "linux") throw unreachable(`the host runs ${process.platform}`, proxied);
    const sockets = await SocketMount.open(services, request, "/benchgate/network");
    return new Channel(request.neighbours ?? [], proxied, sockets);
  }

  /** Gives the number of each port. */
  async attach(sandbox: Sandbox, forwarded: readonly ForwardedPort[]): Promise<number[]> {
    if (forwarded.length === 0) return [];
    const { sockets, neighbours } = this;
    const control = new ForwarderControl(forwarded.find(({ interceptor }) => interceptor)?.interceptor);
    this.controls.push(control);
    const plan: Plan = { control: await sockets.listen(control.accept), routes: [], neighbours };
    for (const { port, accept, interceptor } of forwarded) {
      const path = await sockets.listen((connection) => accept(connection, control));
      plan.routes.push({ port, path });
      if (interceptor) plan.proxyPath = path;
    }
    const started = await sockets.start(sandbox, FORWARDER_SCRIPT, plan).catch((error: unknown) => {
      if (!isBenchgateError(error) || error.kind !== "node-unavailable") throw error;
      throw infrastructureError(error.kind, `${error.message} ${otherWay(this.proxied)}`, error);
    });
    if ("problem" in started) throw unreachable(started.problem, this.proxied);
    const { ports, again } = started;
    // A forwarder that is started again keeps its ports.
    for (const [index, route] of plan.routes.entries()) route.port = ports[index] ?? route.port;
    const restart = async (): Promise<boolean> => "ports" in (await again());
    control.onEnded = () => this.restarts.add(restart);
    return ports;
  }

  /** Call it once the proxy is in that phase. */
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
    return this.sockets.folder.close();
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
