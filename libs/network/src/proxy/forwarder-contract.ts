import type { Socket } from "node:net";
import type { Target } from "./policy.js";

/** Where a target lies for the sandbox that asks for it. */
export type TargetLocation =
  /** On its loopback or at a side service, where it needs no proxy and no policy holds. */
  | { is: "connected"; socket: Socket }
  | { is: "closed" }
  /** The addresses are those that its `/etc/hosts` gives, if any. */
  | { is: "outside"; addresses: readonly string[] };

/** The answer to a sandbox's DNS query. A name that is refused is `absent`. */
export type Lookup = { is: "found"; address: string } | { is: "absent" | "failed" };

/** What a forwarder needs of the proxy to serve intercepted queries and connections. */
export interface Interceptor {
  lookUp(name: string): Promise<Lookup>;
  /** Whether the present phase allows any host by its address. */
  readonly takesAddresses: boolean;
}

/** How the proxy reaches back into a sandbox. `NO_PROXY` cannot list names that are added after the start. */
export interface Locator {
  locate(target: Target, ended: AbortSignal): Promise<TargetLocation>;
}
