import type { ContainerSettings } from "@benchgate/task";
import type { ExecRequest, Image, NetworkGuard, Sandbox, SandboxSpec } from "./sandbox.js";

export interface GroupMember {
  name: string;
  /** Each with the names by which its other members reach this one. With none, it has only its loopback. */
  networks: readonly { network: string; names: readonly string[] }[];
  /** A member that starts earlier, whose network it uses in place of its own. */
  sharesNetworkOf: string | null;
}

export interface GroupSpec {
  runId: string;
  /** One that is not `online` leads to its members, and neither to the host nor beyond. */
  networks: readonly { name: string; online: boolean }[];
  /** Holds for what members reach beyond each other. Given only to a provider that declares `guardsNetwork`. */
  guard?: NetworkGuard;
  /** With a `source`, it starts as a copy of that host folder. With neither that nor a `mode`, it takes what an image has at its target. */
  volumes: readonly { name: string; source?: string; mode?: number }[];
  members: readonly GroupMember[];
  /** Any image that a sandbox can start from, for the provider's own needs. */
  image: Image;
  signal: AbortSignal;
}

export interface MemberSpec extends Omit<SandboxSpec, "runId" | "network"> {
  name: string;
  volumes: readonly { name: string; target: string; readOnly: boolean }[];
  settings: ContainerSettings;
}

export interface ServiceSpec extends Omit<MemberSpec, "folders"> {
  /** Null leaves the image's. An entrypoint also drops the image's command. */
  entrypoint: readonly string[] | null;
  command: readonly string[] | null;
}

/** A container that runs its image's own program. It needs no shell. */
export interface SideService extends Pick<Sandbox, "warnings" | "download"> {
  /** Null while it runs, or is being restarted. */
  exitCode(): Promise<number | null>;
  /** A command that runs over its time is left running. In a service that has ended, any command fails. */
  exec(
    request: Pick<ExecRequest, "command" | "env" | "user" | "timeoutSec" | "signal">,
  ): ReturnType<Sandbox["exec"]>;
  /** The end of what it has printed. */
  output(): Promise<{ text: string; truncated: boolean }>;
}

/** Containers that share networks and volumes, and nothing with any other group. */
export interface SandboxGroup {
  startSandbox(spec: MemberSpec): Promise<Sandbox>;
  startService(spec: ServiceSpec): Promise<SideService>;
  /** Ends every process of a member. */
  stop(name: string): Promise<void>;
  /** Removes its members, networks and volumes. It may be called twice. */
  dispose(): Promise<void>;
}
