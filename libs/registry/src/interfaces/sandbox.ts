import type { Readable } from "node:stream";
import type { Limits, NetworkPolicy, Note, ServiceHealthcheck, Variables } from "@benchgate/task";

/** Files to start sandboxes from. Plain data that only the provider that made it can read. */
export interface Image {
  /** Changes whenever the content does. */
  id: string;
  /** What a trial on this image should warn of, such as that the host's folders stand in for it. */
  warnings: readonly Note[];
  /** Its `ENTRYPOINT`, which a trial runs as a command. Without this, that of the task's Dockerfile holds. */
  entrypoint?: readonly string[];
  /** Its `HEALTHCHECK`, which a trial runs for the services of a Compose file. */
  healthcheck?: ServiceHealthcheck;
}

export type ImageSource =
  /** An image by name, used as it is, and pulled only if the provider lacks it. */
  | { kind: "named"; name: string }
  /** A host folder that holds a whole file system. Only for providers that declare `rootFolders`. */
  | { kind: "root"; path: string }
  | {
      kind: "dockerfile";
      /** Absolute paths on the host. The Dockerfile may lie outside the context. */
      context: string;
      dockerfile: string;
      /** What to use for names in `FROM` and `COPY --from`, spelled as `parents` of `parseDockerfile`. */
      parents: Readonly<Record<string, Image>>;
    };

/** Limits an open network to the public internet: no host, private network or link-local address is reached. */
export interface NetworkGuard {
  /** Names, addresses and CIDR ranges that may be reached although they are private. */
  privateHosts: readonly string[];
}

export interface ImageRequest {
  source: ImageSource;
  /** Labels whatever is temporary, so that `removeRun` finds it. Finished images outlive the run. */
  runId: string;
  /** Whether `RUN` steps reach the network. */
  network: boolean;
  /** Holds for all that the build fetches. Given only to a provider that declares `guardsNetwork`. */
  guard?: NetworkGuard;
  /** Aborted on a time-out too. The provider stops the build and rejects with the signal's reason. */
  signal: AbortSignal;
  onLog?: (text: string) => void;
}

/** A host folder that a sandbox sees. Unix sockets in it can be connected to. */
export interface Mount {
  source: string;
  target: string;
  readOnly: boolean;
}

export interface SandboxSpec {
  runId: string;
  image: Image;
  network: NetworkPolicy;
  /** Holds for a `public` network. Given only to a provider that declares `guardsNetwork`. */
  guard?: NetworkGuard;
  /** With `no-network`: leads outside TCP and DNS to the forwarder, as `INTERCEPTION` says. A provider may ignore it. */
  intercept?: boolean;
  limits: Limits;
  /** Set for every command, over the image's own. */
  env: Variables;
  /** Replaces the image's working folder, and is made if it is missing. */
  workdir: string | null;
  /** Folders that exist by the first command, and that every user may write to. */
  folders: readonly string[];
  mounts: readonly Mount[];
  signal: AbortSignal;
}

export interface ExecRequest {
  /** A program and its arguments. No shell reads them. */
  command: readonly string[];
  cwd?: string;
  env?: Variables;
  /** A name, a UID, or either with `:group`. The default is the image's user. */
  user?: string | null;
  stdin?: string | Uint8Array | Readable;
  /**
   * When it passes, every process that the command started is dead before `exec` returns, daemons
   * included. All are stopped before any is killed, so that none acts on another's death. What earlier
   * commands left running lives on.
   */
  timeoutSec?: number | null;
  /** Kills the command as a time-out does, then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** A time-out or an abort then spares what the command has detached: new sessions, and orphans. */
  keepDetached?: boolean;
  /**
   * The program starts each command of its own in a new session, as agents' CLIs do. Those sessions do not
   * count as detached, but the ones that they start do.
   */
  opensSessions?: boolean;
  /** Receives all output as it comes. */
  onOutput?: (chunk: Buffer, stream: "stdout" | "stderr") => void;
  /** How much of the end of each stream the result keeps. The default is 1 MiB. */
  maxOutputBytes?: number;
}

export interface ExecResult {
  /** Null only after a time-out. 128 plus the number after a signal; 126 or 127 if it cannot start. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
  truncated: boolean;
  timedOut: boolean;
  /** The kernel killed a process for passing the sandbox's memory limit while this command ran. */
  outOfMemory: boolean;
}

/** One thing in an `ExactCopy`. A byte of a name that is not UTF-8 is the code 0xDC00 plus that byte. */
export type CopiedEntry = {
  /** Relative to the source, and "" for the source itself. */
  path: string;
  mode: number;
  uid: number;
  gid: number;
  /** Seconds since 1970. */
  mtime: number;
} & (
  | { type: "folder" }
  /** Its bytes lie at `offset` in the copy's `file`. */
  | { type: "file"; offset: number; size: number }
  | { type: "link"; linkTarget: string }
  /** A further name of the earlier file at `original`. */
  | { type: "hard-link"; original: string }
);

/** A sandbox's file, folder or link as it was, whatever the host's file system can hold. */
export interface ExactCopy {
  /** The host file that holds all files' bytes. It need not exist if there are none. */
  file: string;
  /** A folder comes before its content. */
  entries: CopiedEntry[];
}

/** One thing to put in a sandbox. Missing parents are made. It belongs to root, and every user can read it. */
export type Upload = {
  /** Absolute. */
  target: string;
  /** The target's own permission bits. The default is the source's, or 644 for content and 755 for a folder. */
  mode?: number;
} & (
  | { kind: "file"; source: string }
  | { kind: "content"; content: string | Uint8Array }
  | {
      kind: "folder";
      /** A host folder to copy. Links in it are copied as links. Without it, the folder is only made. */
      source?: string;
      /** Relative paths to leave out. A folder that is left out takes its content along. */
      skip?: (path: string, isFolder: boolean) => boolean;
      /** Relative paths that get the run bit. */
      executable?: readonly string[];
      /** First removes whatever is at the target, link or not, without running any program of the sandbox. */
      replace?: boolean;
      /**
       * In place of `source` and `mode`: the target becomes what was copied, even if that is no folder, with its
       * owners, modes and times. Given only to a provider that made it.
       */
      exact?: ExactCopy;
    }
);

export interface DownloadRequest {
  /** An absolute path in the sandbox: a file or a folder. */
  source: string;
  /** The host path that the source becomes. Its parents are made. */
  target: string;
  /** Paths relative to the source to leave out. A folder that is left out takes its content along. */
  skip?: (path: string, isFolder: boolean) => boolean;
  maxFileBytes: number;
  /** A larger file is left out, or keeps its start and its end around a line that says what was cut. */
  oversize: "skip" | "cut";
  /** Files past either total are left out. */
  maxTotalBytes: number;
  maxFiles: number;
  /** A path in an existing host folder, for the `file` of an exact copy that is to be made as well. */
  exactCopy?: string;
  signal?: AbortSignal;
}

export interface DownloadResult {
  found: "file" | "folder" | "other" | "nothing";
  files: number;
  /**
   * What did not arrive whole, relative to the source: the first 100, and the first of each reason. `total` is listed
   * once. With `exact`, it is what that lacks.
   */
  omitted: { path: string; reason: "not-regular" | "bad-name" | "too-large" | "cut" | "total" }[];
  /** If the request asked for it, something was found, and the provider can make one. */
  exact?: ExactCopy;
}

/**
 * A command that fails is an ordinary result. Methods reject only when the sandbox cannot do what was
 * asked, with a `BenchgateError` whose owner says whose fault that is.
 */
export interface Sandbox {
  readonly id: string;
  /** The folder in which commands start. */
  readonly workdir: string;
  /** One `limit-not-enforced` note for each limit of the spec that this sandbox does not enforce. */
  readonly warnings: readonly Note[];
  /** Returns when the command ends, even if a process that it left still holds its output open. */
  exec(request: ExecRequest): Promise<ExecResult>;
  /** Streams the items in order, in one round trip. */
  upload(items: readonly Upload[], signal?: AbortSignal): Promise<void>;
  /** Only regular files and folders reach the target. It never follows a link at or under the source. */
  download(request: DownloadRequest): Promise<DownloadResult>;
  /** The files as they are now, without processes or mounts. It lasts until `removeSnapshot` or `removeRun`. */
  snapshot(): Promise<Image>;
  /** Ends every process and removes the sandbox. It may be called twice. */
  dispose(): Promise<void>;
}
