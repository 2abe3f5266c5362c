import type { Duplex } from "node:stream";
import type { NetworkPolicy, Note } from "@benchgate/task";
import type { Sandbox, SandboxSpec } from "./sandbox.js";

/** `baseline` holds whenever neither the agent nor the verifier runs. */
export type NetworkPhase = "baseline" | "agent" | "verifier";

export interface NetworkRequest {
  policies: Readonly<Record<NetworkPhase, NetworkPolicy>>;
  /** Sends even a `public` task through the egress proxy. */
  forceProxy: boolean;
  /** Whether `attach` will be given a service of the host to offer. */
  needsService: boolean;
  /** Names of side services, which sandboxes reach without the proxy. */
  neighbours?: readonly string[];
  /** Private names, addresses and CIDR ranges to which the proxy connects, where the policy allows them. */
  privateHosts?: readonly string[];
  /** A folder of the run's, for sockets. It is removed with the run, even after SIGKILL. */
  scratchDir: string;
  /** The file that lists what the proxy allowed and refused. */
  log: string;
  signal: AbortSignal;
}

/** The way to the proxy for side services, in which nothing of ours can run: a sandbox on their networks. */
export interface Hub {
  /** The name by which they must reach that sandbox. */
  readonly name: string;
  /** For the side services. */
  readonly env: SandboxSpec["env"];
  /** To start that sandbox with. */
  readonly mounts: SandboxSpec["mounts"];
  attach(sandbox: Sandbox): Promise<void>;
}

/** One trial's network. Where every phase is `public`, or `no-network`, and no service is needed, it costs nothing. */
export interface TrialNetwork {
  /** To start the trial's sandboxes with. */
  readonly spec: Pick<SandboxSpec, "network" | "mounts" | "env" | "intercept">;
  /**
   * Connects a started sandbox to the host, before anything of the task runs in it. With a `service`, it
   * gives the URL at which the sandbox reaches that, as `http://127.0.0.1:PORT`.
   */
  attach(sandbox: Sandbox, service?: (connection: Duplex) => void): Promise<string | null>;
  /** Null unless the trial has `neighbours` and goes through the proxy. */
  readonly hub: Hub | null;
  /** Connections that the new phase's policy forbids are cut at once. It resolves when the sandbox knows the phase. */
  enter(phase: NetworkPhase): Promise<void>;
  /**
   * For just before and just after the verifier. It gives a sandbox that killed its forwarder its network back, and
   * rejects only if benchgate itself has failed a connection.
   */
  ensureWorking(): Promise<void>;
  /** The allowed hosts that the proxy could not reach in that phase, and `benchgate-proxy` if it was itself cut off. */
  unreachable(phase: NetworkPhase): string[];
  /** Gives warnings, such as which hosts were refused. */
  close(): Promise<Note[]>;
}

export interface Networks {
  open(request: NetworkRequest): Promise<TrialNetwork>;
}
