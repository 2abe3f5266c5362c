// The public API of benchgate. `npm run api` writes this file from the source.
/// <reference types="node" />
import type { Agent } from "./index.js";
import type { BaseImage } from "./index.js";
import type { BaseImages } from "./index.js";
import type { BenchgateError } from "./index.js";
import type { ComposeFile } from "./index.js";
import type { ContainerSettings } from "./index.js";
import type { DownloadResult } from "./index.js";
import type { EnvironmentSettings } from "./index.js";
import type { ExecRequest } from "./index.js";
import type { Finding } from "./index.js";
import type { Limits } from "./index.js";
import type { Machine } from "./index.js";
import type { McpServer } from "./index.js";
import type { ModelAccess } from "./index.js";
import type { ModelApi } from "./index.js";
import type { Note } from "./index.js";
import type { Sandbox } from "./index.js";
import type { Score } from "./index.js";
import type { ServiceHealthcheck } from "./index.js";
import type { Services } from "./index.js";
import type { Step } from "./index.js";
import type { Task } from "./index.js";
import type { TrajectoryStep } from "./index.js";
import type { Upload } from "./index.js";
import type { Variables } from "./index.js";
import type { VerifierContext } from "./index.js";
import { Dirent } from "node:fs";
import { Stats } from "node:fs";

/** A machine's addresses and ranges, from the text of its `/proc/net/fib_trie` and `/proc/net/if_inet6`. */
export declare function addressesInRoutes(routes: string, ipv6: string): string[];

/** One line of the network guard's decision. The first whose range holds an address decides. */
export interface AddressRule {
  /** An address or a CIDR range. */
  range: string;
  /** What kind of forbidden address it holds, or null if it may be reached. */
  forbidden: string | null;
}

/** `own` and `allowed` are addresses and ranges: the host's, and those that the user lets through. */
export declare function addressRules(own: readonly string[], allowed?: readonly string[]): AddressRule[];

/** Describes a CLI that comes as an npm package and prints its events as lines of JSON. */
export interface AgentCli {
  /** The agent's name. The CLI's output is kept in `agent/NAME.txt`. */
  name: string;
  version: string;
  api: ModelApi;
  defaultModel?: string;
  /** The host's variables that may hold the key. The first that is set wins. */
  credentials: readonly string[];
  /** Further models that it calls on its own, such as for summaries. */
  backgroundModels?: readonly string[];
  /** Names that the CLI takes for another model. They are refused, or a score would be filed under the wrong one. */
  substitutes?: ReadonlyMap<string, string> | undefined;
  package(platform: CliPlatform): CliPackage;
  /** The program is JavaScript, and runs on the host's Node, which is lent to the sandbox. */
  runsOnNode?: boolean;
  /** An image without bash then ends the trial as an error, not with a score. */
  needsBash?: boolean;
  /** Where it looks for skills, relative to `CLI_HOME`. The task's are copied there. */
  skillsFolder: string;
  /** Its configuration files, by their path relative to `CLI_HOME`. */
  files?(context: CliContext): Record<string, string>;
  /** Settings that outrank the task's own. They go to `CLI_ENFORCED_SETTINGS`. */
  enforced?(context: CliContext): object;
  invoke(context: CliContext): {
    args: readonly string[];
    env: Variables;
    stdin: string;
  };
  /** Takes each line of stdout that is a JSON object. */
  readEvent(event: JsonObject, trajectory: TrajectoryWriter): CliStop | null;
  /** For a CLI whose output leaves out its subagents. */
  sessions?: {
    /** Where it writes them as `.jsonl` files, relative to `CLI_HOME`. */
    folder: string;
    /** Takes the lines of one file, after the CLI has ended. */
    read(records: AsyncIterable<JsonObject>, trajectory: TrajectoryWriter): Promise<void>;
  };
}

/** By its first bytes, whatever its name. Null if it is none of these. */
export declare function archiveFormat(file: string): Promise<"tar" | "tar.gz" | "zip" | null>;

/** The value if it is an array, `[]` for null or undefined, else `[value]`. */
export declare function asArray(value: unknown): unknown[];

/** A number, or a string that holds one, rounded up and kept between 0 and 2³¹. Anything else is 0. */
export declare function asCount(value: unknown): number;

/** The value if it is an object, else `{}`. */
export declare function asObject(value: unknown): JsonObject;

/** The value if it is a string, else `""`. */
export declare function asString(value: unknown): string;

/** The kind of mark for work that kept the tests from running. */
export declare const BROKE_TESTS = "broke-tests";

export interface BuildContext {
  /** The Dockerfile's text. */
  dockerfile: string;
  /** What the build reads, with the folders above it. Sorted, so a folder comes before its content. */
  entries: ContextEntry[];
  /** A SHA-256, in hex. */
  digest: string;
}

/** The refusal to run guarded code without the guard. `fix` is a sentence that offers another way. */
export declare function cannotGuard(why: string, fix?: string): BenchgateError;

/** One spelling for `base`, `base:latest` and `docker.io/library/base:latest`. */
export declare function canonicalImageName(name: string): string;

/** Where `AgentCli.enforced` is written, as JSON. Only root may change it. */
export declare const CLI_ENFORCED_SETTINGS = "/benchgate/settings/settings.json";

/** Where a CLI keeps its configuration in the sandbox. Not under `/tmp`, where Codex refuses to. */
export declare const CLI_HOME = "/benchgate/agent";

/** For a CLI's own limits on a request, which must outlast the gateway's waits. */
export declare const CLI_REQUEST_TIMEOUT_MS = 1800000;

/**
 * An agent that runs a CLI in the sandbox. It fetches and mounts the package, gives the CLI its way to the model,
 * records the trajectory, and ends the trial as an error, not with a score, if the CLI never started or reached its model.
 */
export declare function cliAgent(services: Services, cli: AgentCli): Agent;

/** What a CLI is told of one trial. */
export interface CliContext {
  instruction: string;
  access: ModelAccess;
  /** The API's root as the sandbox reaches it, with no `/v1`. */
  url: string;
  /** False if the CLI's web tools should be turned off. */
  online: boolean;
  /** With their headers filled in. */
  mcpServers: readonly McpServer[];
}

/** An npm package that holds a whole CLI. Its dependencies are not fetched, and no script runs. */
export interface CliPackage {
  name: string;
  version: string;
  /** The registry's `dist.integrity`. Without it, the download is not checked. */
  integrity?: string | undefined;
  /** The file to run, relative to the package. */
  program: string;
}

/** The sandbox's kind of Linux. */
export interface CliPlatform {
  arch: "x64" | "arm64";
  musl: boolean;
}

/** Why a CLI says that it stopped early. */
export interface CliStop {
  reason: string;
  /** It could not get a reply, as opposed to running out of turns or of context. */
  blamesModel: boolean;
}

/** The `code` of a system error, such as `ENOENT`. */
export declare function codeOf(error: unknown): string | undefined;

/** A Compose file with its variables filled in. */
export interface Compose {
  file: string;
  main: ComposeService;
  sides: ComposeService[];
  networks: {
    name: string;
    internal: boolean;
  }[];
}

export interface ComposeReading {
  summary: ComposeFile;
  /** Null after an error, and before a run if a value needs the run's variables. */
  compose: Compose | null;
  findings: Finding[];
}

export interface ComposeScope {
  /** Harbor's variables and the task's. Undefined is a value that only a run knows. */
  own: Readonly<Record<string, string | undefined>>;
  /** The host's variables that the run may see. Null before a run, when a value that needs one is not judged. */
  host: Readonly<Record<string, string | undefined>> | null;
}

export interface ComposeService {
  name: string;
  line: number;
  image: ServiceImage;
  /** Null leaves the image's. */
  entrypoint: readonly string[] | null;
  command: readonly string[] | null;
  env: Variables;
  workdir: string | null;
  limits: Limits;
  /** Over the image's own. */
  healthcheck: Partial<ServiceHealthcheck>;
  dependsOn: {
    service: string;
    condition: ServiceCondition;
    required: boolean;
  }[];
  /** Each with the names that lead to this service there. */
  networks: {
    network: string;
    names: string[];
  }[];
  /** The service whose network it uses in place of its own. */
  sharesNetworkOf: string | null;
  mounts: ServiceMount[];
  settings: ContainerSettings;
}

/** The text of a string or a list of parts. A part with none, such as an image, is shown by its type. */
export declare function contentText(content: unknown): string;

export interface ContextEntry {
  /** Relative, with forward slashes. */
  path: string;
  type: "file" | "folder" | "link";
  /** The permission bits. */
  mode: number;
  /** 0 unless it is a file. */
  size: number;
  linkTarget?: string;
}

/** True for a file that the build reads. It sees only paths, so it knows nothing of links. */
export declare function contextFilter(
  dockerfileText: string,
  dockerignoreText: string | null,
): (relativePath: string) => boolean;

/** Decodes UTF-8, or UTF-16 that has a byte-order mark. The mark is dropped. */
export declare function decodeText(bytes: Uint8Array): string;

/** The hash of a file's content: its SHA-256 in hex, unless another form is asked for. */
export declare function digestFile(
  path: string,
  {
    algorithm,
    encoding,
  }?: {
    algorithm?: string;
    encoding?: "hex" | "base64";
  },
): Promise<string>;

/** The SHA-256, in hex, of plain data as JSON. */
export declare function digestOf(data: unknown): string;

/**
 * The bytes that a file or folder takes, and when anything in it was last read or written, as far as we may
 * look. Null if nothing is there. Listing a folder counts as reading it, so only files say when they were read.
 */
export declare function diskUse(path: string): Promise<{
  bytes: number;
  usedAt: number;
} | null>;

export interface DockerfileInfo {
  /** The outside images that it names, once for each use. */
  parents: {
    name: string;
    line: number;
  }[];
  sources: DockerfileSource[];
  buildkitSyntax: {
    feature: string;
    line: number;
  }[];
  /** Why no builder would accept it. */
  problems: {
    message: string;
    line?: number;
  }[];
}

export interface DockerfileSource {
  /** Relative to the context, and may hold wildcards. `.` is the whole context. */
  pattern: string;
  line: number;
  /** Only the build can know the path, so the pattern is `.`. */
  unresolved?: true;
}

/** A file to fetch. */
export interface Download {
  url: string;
  /** The file's name in the cache. */
  name: string;
  /** As `sha512-BASE64` or `sha256:HEX`. Without it, the URL alone names the content for ever. */
  integrity?: string | null;
  /** `Authorization` does not follow a redirect to another origin. */
  headers?: Readonly<Record<string, string>>;
  signal?: AbortSignal;
}

/**
 * Gives the path of the file in the cache, after fetching it if it is not there. A fetch is retried, resumed and
 * checked against `integrity`, and only one process makes it.
 */
export declare function download(services: Services, request: Download): Promise<string>;

/** The cache of downloads, where `benchgate prune` finds them. */
export declare function downloadsFolder({ home }: Pick<Services, "home">): string;

/** The trial's mark for an ending. `detail` is a sentence to add. */
export declare function endingMark(ending: ModelEnding, model: string, detail: string): Note;

/** The agent's environment, and then each separate verifier's. */
export declare function environmentsOf(task: Task): EnvironmentSettings[];

/** For a file whose every character counts. It throws where `decodeText` had to put a stand-in for one. */
export declare function exactText(bytes: Uint8Array, mostMib: number): string;

/** Removes quotes and fills in variables, as a builder does. Throws where a builder would stop. */
export declare function expandWord(
  text: string,
  variables: Readonly<Record<string, string>>,
  escape: string,
  place?: "word" | "body",
): string;

/** The entry of `images` for an image name, with the key that it has there. */
export declare function findBaseImage(
  images: BaseImages,
  name: string,
): [key: string, base: BaseImage] | undefined;

/** What kind of forbidden address this is, or null if guarded code may connect to it. */
export declare function forbiddenKind(
  address: string,
  own: readonly string[],
  allowed?: readonly string[],
): string | null;

/** The value under `key` in a `Map` or a `WeakMap`. If there is none, it adds what `make` gives. */
export declare function getOrAdd<K, V>(
  map: {
    get(key: K): V | undefined;
    set(key: K, value: NoInfer<V>): unknown;
  },
  key: K,
  make: () => NoInfer<V>,
): V;

/** The id that git gives a file with this content. */
export declare function gitBlobId(content: Uint8Array, algorithm?: string): string;

/** The kind of mark for a grader that crashed. A control decides whether its score stands. */
export declare const GRADER_CRASHED = "grader-crashed";

/** Whether a path holds `*`, `?` or `[`. */
export declare function hasWildcard(pattern: string): boolean;

export interface Heredoc {
  /** As the instruction spells it, such as `<<-"EOF"`. */
  word: string;
  name: string;
  /** Each line ends in `\n`. After `<<-`, none starts with a tab. */
  body: string;
  /** Where the body starts. */
  line: number;
  /** Its word has no quotes, so variables in its body count. */
  expands: boolean;
  closed: boolean;
}

/** What sandboxes call their host. Only a provider knows the address. */
export declare const HOST_NAMES: string[];

/** Resolves to null where the file or folder does not exist. */
export declare function ifExists<T>(access: Promise<T>): Promise<T | null>;

/**
 * A command that runs `script` with the variables and functions of the user's login shell, as the task's author
 * has them. The profile cannot change the variables in `keep`.
 */
export declare function inLoginShell(
  script: string,
  args: readonly string[],
  keep?: readonly string[],
): string[];

export interface Instruction {
  /** In upper case. */
  keyword: string;
  /** In order, without dashes or quotes. A name may repeat. */
  flags: NameAndValue[];
  /** What follows the flags, on one line. */
  rest: string;
  /** `rest`, split at spaces outside quotes. The quotes stay. */
  words: string[];
  /** The strings of the JSON form, or null for the plain form. */
  json: string[] | null;
  heredocs: Heredoc[];
  /** All of it on one line, without the heredocs' bodies. */
  text: string;
  line: number;
  /** The last line before any heredoc's body. */
  lastLine: number;
  /** How many lines its heredocs take, after that. */
  bodyLines: number;
}

/** What an `ARG` or an `ENV` sets, with its quotes. */
export declare function instructionAssignments({ keyword, rest, words }: Instruction): NameAndValue[];

/** The keyword, the flags and the rest, on one line. */
export declare function instructionLine({
  keyword,
  flags,
  rest,
}: Pick<Instruction, "keyword" | "flags" | "rest">): string;

/** The paths of a `COPY`, an `ADD` or a `VOLUME`. Outside the JSON form, builders split at every space, quoted or not. */
export declare function instructionPaths({ rest, json, heredocs }: Instruction): string[];

/**
 * How a sandbox with no network leads its outside connections to the forwarder. One to ADDRESS:PORT arrives from
 * ADDRESS, at the address of `arrivals` whose last two bytes are PORT.
 */
export declare const INTERCEPTION: {
  /** Reserved for tests of networks (RFC 2544), so no host has one. It holds the next three. */
  readonly range: "198.18.0.0/15";
  /** The provider names it in `/etc/resolv.conf`. */
  readonly resolver: "198.18.0.1";
  /** The loopback device gets it after the rules, which tells the forwarder that they are set. */
  readonly sandbox: "198.18.0.2";
  /** The first two bytes of the addresses that stand in for names. */
  readonly standIns: "198.19";
  /** The first two bytes of the loopback addresses at which connections arrive. */
  readonly arrivals: "127.77";
  /** Takes DNS queries in UDP, and the connections to `range`. */
  readonly namesPort: 23129;
  /** Takes the connections to any other address. */
  readonly addressesPort: 23130;
};

/** False for null and for arrays. */
export declare function isObject(value: unknown): value is JsonObject;

export type JsonObject = Record<string, unknown>;

/** Providers' keys, in their exact form. */
export declare const KEY_SHAPES: Readonly<Record<string, RegExp>>;

/** Where a value is in `task.toml`, as in `["verifier", "collect", 0, "command"]`. */
export type KeyPath = readonly (string | number)[];

/** Node fires a timer that is longer than this at once. */
export declare const LONGEST_TIMER_MS: number;

/** Looks up all the addresses of a host name, on this machine. */
export declare function lookUpAddresses(name: string): Promise<string[]>;

/** What this process may use: a container's limit counts, where there is one. */
export declare function machineResources(): Omit<Machine, "folders">;

/** Maps each instruction, with the variables as they are before it. `given` are those that the builder sets. */
export declare function mapInstructions<T>(
  text: string,
  given: Readonly<Record<string, string>>,
  map: (instruction: Instruction, predict: PredictWord, escape: string) => T,
): T[];

/** The text with each secret part replaced. Free text, such as a message, has no name. */
export declare function maskSecrets(
  text: string,
  name?: string,
  replace?: (secret: string) => string,
): string;

/** Linux's own limit on the links in one path. */
export declare const MAX_LINKS = 40;

/** The message of whatever was thrown. */
export declare function messageOf(error: unknown): string;

/** The ways in which a model ends an agent's work early. Each is the mark of a scored trial. */
export type ModelEnding = "reply-cut-off" | "model-refused" | "context-full";

/** The model's reply that a piece belongs to. */
export interface ModelReply extends Pick<TrajectoryStep, "metrics"> {
  /** Where the CLI gives none, a reply ends with the first result of one of its calls. */
  id?: string;
  /** The id of the subagent that got the reply, if not the main agent. */
  subagent?: string;
  model?: string;
  timestamp?: string;
}

/** A `name=value`, or a name alone. */
export type NameAndValue = readonly [name: string, value: string | undefined];

/** The host's addresses and ranges, as they are now. Node lists only interfaces that are running, so the kernel is asked too. */
export declare function ownAddresses(): Promise<string[]>;

/** Writes a folder or a tar archive as a tar.gz. A folder's files belong to root and keep their modes and times. */
export declare function packSubmission(source: string, target: string): Promise<void>;

/** The tests of a report in the Common Test Report Format. Throws if the bytes are not one. */
export declare function parseCtrf(bytes: Uint8Array): TestCase[];

/** Never throws: what is wrong with the text is in `problems`. */
export declare function parseDockerfile(text: string): DockerfileInfo;

/** Like `JSON.parse`, but the error names the line, and nothing is so deep that a later walk overflows the stack. */
export declare function parseJson(text: string): unknown;

/** The tests of a JUnit report. Throws if the bytes are not well-formed JUnit XML. */
export declare function parseJunit(bytes: Uint8Array): Promise<TestCase[]>;

/**
 * Splits off Harbor's `provider/` prefix, or else goes by the name. The API is null if neither tells. Only
 * a known prefix is taken off, and only one: a local model's name may hold slashes, as `Qwen/Qwen3-8B` does.
 */
export declare function parseModel(name: string): {
  api: ModelApi | null;
  model: string;
};

/**
 * Gives the root, and throws if the text is not well-formed. Without `strict` it lets pass what careless test
 * runners write: control characters, unknown entities and blank lines before the declaration.
 */
export declare function parseXml(
  source: string,
  {
    strict,
  }: {
    strict: boolean;
  },
): Promise<XmlElement>;

/** One YAML document as plain data. It rejects with a `YamlFault`. */
export declare function parseYaml(
  text: string,
  limits: YamlLimits,
  {
    numbersAsText,
  }?: {
    numbersAsText?: boolean | undefined;
  },
): Promise<unknown>;

export interface PinnedWheel {
  /** Such as `human-eval==1.0.3`. */
  requirement: string;
  /** The wheel's file name. */
  file: string;
  sha256: string;
}

/** The wheel's path in the cache. pip knows the user's index and checks the hash, and none of the wheel's code runs. */
export declare function pinnedWheel(
  services: Services,
  pin: PinnedWheel,
  signal: AbortSignal,
): Promise<string>;

/** Fills in a word's variables and removes its quotes. Null if only the build can know it. */
export type PredictWord = (word: string) => string | null;

/** Small file operations that block in place of using the thread pool, which takes several times as long. */
export declare const quickFs: {
  lstat: (path: string) => Promise<Stats>;
  stat: (path: string) => Promise<Stats>;
  realpath: (path: string) => Promise<string>;
  readdir: (path: string) => Promise<string[]>;
  entriesUnder: (path: string) => Promise<Dirent[]>;
  makeFolders: (path: string) => Promise<unknown>;
  rename: (from: string, to: string) => Promise<void>;
  /** At most `length` bytes from a file's start, or from its end. */
  readPart: (path: string, length: number, from: "start" | "end") => Promise<Buffer>;
};

/** The caller vouches for the two paths themselves. No link under the context is followed out of it. */
export declare function readBuildContext(contextDir: string, dockerfilePath: string): Promise<BuildContext>;

/**
 * Reads a Compose file of a task. `host` holds the variables that the run may see, and is null before a run.
 * It reads no file outside the task, and rejects only if the file itself is refused.
 */
export declare function readCompose(
  dir: string,
  file: string,
  environment: Pick<EnvironmentSettings, "dockerImage" | "limits" | "env">,
  host: ComposeScope["host"],
): Promise<ComposeReading>;

/** Never throws, whatever the text. Lines count from 1, and no variable is filled in. */
export declare function readInstructions(dockerfile: string): {
  instructions: Instruction[];
  escape: string;
};

/** Tells the line on which a task's `task.toml` sets a key or opens a table, as in `["steps", 0, "agent"]`. */
export declare function readKeyLines(dir: string): Promise<(path: KeyPath) => number | undefined>;

/** Counts the tests of the CTRF reports under a folder, or else of its JUnit reports. `cut` lists files that are not whole. */
export declare function readTestReports(folder: string, cut?: readonly string[]): Promise<TestReports>;

/** Puts other images in place of the `parents` with those names. Every instruction starts on its old line. */
export declare function replaceParents(text: string, references: Readonly<Record<string, string>>): string;

/** The addresses and ranges that `privateHosts` stands for now. Names are looked up on this machine. */
export declare function resolvePrivateHosts(entries: readonly string[]): Promise<string[]>;

/** Runs a short blocking operation, and lets other work run first after every 5 ms of those. */
export declare function runBlocking<T>(operation: () => T): Promise<T>;

/** Builds the submission once, then runs each suite where no other has left a process or a file. */
export declare function runSuites<Suite, Report>(
  context: VerifierContext,
  plan: SuitePlan<Suite, Report>,
): Promise<SuiteResults<Suite, Report>>;

/** Paths are relative to the task, and go through no link. */
export interface ServiceBuild {
  context: string;
  dockerfile:
    | {
        path: string;
      }
    | {
        text: string;
      };
  args: Variables;
  target: string | null;
}

export type ServiceCondition = "service_started" | "service_healthy" | "service_completed_successfully";

export type ServiceImage =
  | {
      kind: "named";
      name: string;
      line: number;
    }
  | ({
      kind: "build";
    } & ServiceBuild)
  /** That of `main`. For `main` itself: what the task would have without a Compose file. */
  | {
      kind: "main";
    };

export type ServiceMount = {
  target: string;
  readOnly: boolean;
  line: number;
} & (
  | {
      kind: "volume";
      name: string;
    }
  /** A file or a folder of the task. A trial gets a copy, and an empty folder for what is missing. */
  | {
      kind: "file" | "folder" | "missing";
      path: string;
    }
  | {
      kind: "host";
      path: string;
    }
  /** One of the folders under `/logs` of `main`. */
  | {
      kind: "logs";
      path: string;
    }
);

/** The SHA-256, in hex, of text or bytes. */
export declare function sha256(content: string | Uint8Array): string;

/** Larger files go through the thread pool. */
export declare const SMALL_FILE_BYTES = 65536;

/** One part of a path: a plain name, or a test of names. */
export type SourceSegment = string | ((name: string) => boolean);

/** The parts of a `COPY` source. A builder never leaves the context, so `/a` and `../a` both mean `a`. */
export declare function sourceSegments(pattern: string): SourceSegment[];

/** What a trial runs in turn: each step as a task, or else the task itself. */
export declare function stepTasks(task: Task): Task[];

/** A benchmark's rules. A method that throws a `SuiteStepFailure` gives a result; any other error ends the trial. */
export interface SuitePlan<Suite, Report> {
  suites: readonly Suite[];
  /** Suites at a time. */
  concurrency: number;
  /** The most that is taken from an agent's working folder. */
  maxSubmissionMb: number;
  workdir: string;
  limits: Limits;
  /** The command to which a step's script is appended, such as `bash -lc`. */
  shell: readonly string[];
  env: Variables;
  /**
   * Builds with no network. `stage` unpacks the submission. If it returns a function, that goes on in a copy
   * of the sandbox that has the verifier's network.
   */
  build(
    workspace: SuiteWorkspace,
    stage: () => Promise<void>,
  ): Promise<((online: SuiteWorkspace) => Promise<void>) | null>;
  /** Runs a suite once, in a fresh copy of the built sandbox. */
  attempt(
    workspace: SuiteWorkspace,
    suite: Suite,
    earlier: readonly (Report | SuiteStepFailure)[],
  ): Promise<Report>;
  /** Whether a suite gets another attempt after these. */
  retries(attempts: readonly (Report | SuiteStepFailure)[]): boolean;
}

export interface SuiteResults<Suite, Report> {
  buildLog: SuiteStepRecord[];
  /** In the plan's order, or why there is no build to run them on. */
  runs: SuiteRun<Suite, Report>[] | SuiteStepFailure;
  warnings: Note[];
}

/** One suite's attempts, and the steps that they ran. */
export interface SuiteRun<Suite, Report> {
  suite: Suite;
  attempts: (Report | SuiteStepFailure)[];
  log: SuiteStepRecord[];
}

/** A script to run in a workspace. */
export interface SuiteStep {
  name: string;
  script: string;
  timeoutSec: number;
  env?: Variables;
  stdin?: string;
}

/** Ends a build, or an attempt at a suite, in a way that the benchmark's rules give a score. */
export declare class SuiteStepFailure extends Error {
  readonly code: string;
  constructor(code: string, details: string);
}

/** How a step went. */
export interface SuiteStepRecord {
  name: string;
  script: string;
  seconds: number;
  /** The end of stdout, then the end of stderr. */
  output: string;
  /** Null after a time-out. */
  exitCode: number | null;
}

/** The working folder of one fresh sandbox. Every step run in it is added to `log`. */
export declare class SuiteWorkspace {
  private readonly sandbox;
  private readonly settings;
  private readonly log;
  constructor(
    sandbox: Sandbox,
    settings: Pick<ExecRequest, "env" | "user" | "signal"> & {
      shell: readonly string[];
    },
    log: SuiteStepRecord[],
  );
  /** A step that fails is an ordinary result. */
  run({ name, script, timeoutSec, env, stdin }: SuiteStep): Promise<SuiteStepRecord>;
  /** Gives the step's output, or throws a `SuiteStepFailure` with the code `NAME_failed`. */
  require(step: SuiteStep): Promise<string>;
  /** Unpacks a tar.gz of the host over the folder. The sandbox's own `tar` does it, so any link is safe. */
  unpack(archive: string, errorFor: (why: string) => Error): Promise<void>;
  /** Copies one regular file to the host. No command's output is involved. */
  fetch(source: string, target: string, maxBytes: number): Promise<DownloadResult["found"] | "too-large">;
}

/** The end of a log, short enough for a message. */
export declare function tailOf(text: string): string;

/** The end of a log file, or nothing if there is none. */
export declare function tailOfFile(path: string): Promise<string>;

/** A step as a task of its own, which is how agents and verifiers see it. */
export declare function taskOfStep(task: Task, step: Step): Task;

/** One test of a report. */
export interface TestCase {
  name: string;
  status: "passed" | "failed" | "skipped";
}

export interface TestReports extends Pick<Score, "tests" | "failedTests" | "warnings"> {
  /** Whether there is any report, even an empty or unreadable one. Then a test runner did start. */
  found: boolean;
}

/** Puts the pieces that a CLI reports together, as one step of the trajectory for each reply of the model. */
export declare class TrajectoryWriter {
  #private;
  /** Whether the model has replied. Set it for a reply that the CLI does not show. */
  replied: boolean;
  /** Whether the model has called a tool. */
  acted: boolean;
  /** `record` is the `AgentContext`'s. Past `maxCharacters`, the trajectory is cut. */
  constructor(record: (step: TrajectoryStep) => void, maxCharacters?: number);
  /** Adds to the reply's text. */
  say(reply: ModelReply, text: string): void;
  /** Adds to the reply's reasoning. */
  think(reply: ModelReply, text: string): void;
  /** Adds a call of a tool. One that is known already is left as it is. */
  call(reply: ModelReply, id: string, name: string, input: JsonObject): void;
  /** Sets the result of the call with this id. */
  result(id: string, content: string): void;
  /** Something that the CLI, not the model, has to say. */
  note(text: string): void;
}

/** Undefined if the text is not JSON. */
export declare function tryParseJson(text: string): unknown;

/** Resolves to null where a file is refused or may not be read. Reading the task reports those. */
export declare function unlessRefused<T>(access: Promise<T>): Promise<T | null>;

export interface UnmatchedSource extends DockerfileSource {
  wildcard: boolean;
  /** It is there, but the ignore file leaves it out. */
  ignored: boolean;
}

/** The sources for which the build would find nothing. */
export declare function unmatchedSources(
  contextDir: string,
  dockerfilePath: string,
): Promise<UnmatchedSource[]>;

/**
 * Unpacks a tar, tar.gz or zip for every user to read, without the first `strip` parts of each path. An entry that would
 * lie or lead outside the folder is an error. Devices and pipes are left out.
 */
export declare function unpackArchive(
  file: string,
  dir: string,
  {
    strip,
  }?: {
    strip?: number | undefined;
  },
): Promise<void>;

/** Stops waiting when the signal aborts. The work itself goes on. */
export declare function untilAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T>;

/**
 * True for the paths, relative to that folder, that are not uploaded: what a `.harborignore` at any depth
 * matches, links to that, and those files themselves.
 */
export declare function uploadFilter(
  taskDir: string,
  folder: string,
): Promise<(path: string, isFolder: boolean) => boolean>;

/** An upload with targets under `/logs`, where an agent may have put something else in the place of a folder. */
export declare function uploadToLogs(
  sandbox: Sandbox,
  items: readonly Upload[],
  signal?: AbortSignal,
): Promise<void>;

/** What plain data holds at a path of keys, if anything. */
export declare function valueAt(content: unknown, path: readonly string[]): unknown;

/** How much of `/logs/verifier` a trial keeps. */
export declare const verifierLogCaps: {
  readonly maxFileBytes: number;
  readonly oversize: "cut";
  readonly maxTotalBytes: number;
  readonly maxFiles: 2000;
};

/**
 * A Dockerfile that needs no options: `args` are its defaults, and it ends with the stage `target`. So every
 * provider can build it, and its digest covers both. Lines keep their numbers.
 */
export declare function withBuildOptions(
  text: string,
  { args, target }: Pick<ServiceBuild, "args" | "target">,
): string;

/** Writes indented JSON. Readers see the old content or the new, never a part. */
export declare function writeJsonAtomic(path: string, value: unknown): Promise<void>;

export interface XmlElement {
  tag: string;
  attributes: Readonly<Record<string, string>>;
  /** What comes before its first child. */
  text: string;
  children: XmlElement[];
}

/** The message says what is wrong and what to do. */
export declare class YamlFault extends Error {
  readonly line: number;
  constructor(message: string, line: number);
}

export interface YamlLimits {
  depth: number;
  /** Keys and values, with the aliases written out: those can make a small file stand for a huge one. */
  values: number;
}

export {};
export { exitMarks } from "./index.js";
export { runScript } from "./index.js";
export { ScriptRequest } from "./index.js";
export { ScriptResult } from "./index.js";
export { shellCommand } from "./index.js";
