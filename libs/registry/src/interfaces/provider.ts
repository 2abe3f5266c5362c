import type { NetworkPolicy } from "@benchgate/task";
import type { GroupSpec, SandboxGroup } from "./group.js";
import type { Image, ImageRequest, Sandbox, SandboxSpec } from "./sandbox.js";

export interface SandboxCapabilities {
  networkModes: readonly NetworkPolicy["mode"][];
  rootFolders: boolean;
  /** False if a named image cannot be had, and something else stands in for it. */
  namedImages: boolean;
  /** False if sandboxes with a `public` network share their ports. */
  ownPorts: boolean;
  /** True if it holds a request's `guard`, or rejects the request. Others are refused the tasks that need one. */
  guardsNetwork?: boolean;
}

/** What a provider's sandboxes share. */
export interface Machine {
  cpus: number;
  memoryMb: number;
  /** The host's folders that they write to. */
  folders: readonly string[];
}

/** Something that is kept between runs, and that `prune` may remove. */
export interface Stored {
  name: string;
  bytes: number;
  /** In milliseconds since 1970. The oldest go first, so what others stand on has to be newer than they are. */
  usedAt: number;
  remove(): Promise<void>;
}

export interface SandboxProvider {
  readonly capabilities: SandboxCapabilities;
  /** Resolves if the provider works on this machine. Otherwise the error says what was tried. */
  probe(): Promise<void>;
  /** Finds or builds an image. A build is cached by the digest of its content and its parents. */
  image(request: ImageRequest): Promise<Image>;
  /** The image's `ENTRYPOINT` and `CMD` do not run. */
  start(spec: SandboxSpec): Promise<Sandbox>;
  /** For Compose files. A provider without it is refused the tasks that need it. */
  openGroup?(spec: GroupSpec): Promise<SandboxGroup>;
  removeSnapshot(snapshot: Image): Promise<void>;
  /** Removes every sandbox, group and snapshot of that run, also one of a dead process, and nothing else. */
  removeRun(runId: string): Promise<void>;
  /** Without it, as for a hosted service, what tasks declare does not limit how many run at a time. */
  machine?(): Promise<Machine>;
  /** What `doctor` says of the network that its sandboxes get on this machine. `limited` makes that a warning. */
  describeNetwork?(): Promise<{ message: string; limited: boolean }>;
  /** The images that it keeps between runs, for `prune`. */
  stored?(): Promise<Stored[]>;
}
