import type { Limits, Variables } from "./task.js";

export interface ServiceHealthcheck {
  /** A program and its arguments. Empty if there is no check. */
  command: readonly string[];
  intervalSec?: number;
  timeoutSec?: number;
  startPeriodSec?: number;
  startIntervalSec?: number;
  retries?: number;
}

/** Paths are relative to the task, and go through no link. */
export interface ServiceBuild {
  context: string;
  dockerfile: { path: string } | { text: string };
  args: Variables;
  target: string | null;
}

export type ServiceImage =
  | { kind: "named"; name: string; line: number }
  | ({ kind: "build" } & ServiceBuild)
  /** That of `main`. For `main` itself: what the task would have without a Compose file. */
  | { kind: "main" };

export type ServiceMount = { target: string; readOnly: boolean; line: number } & (
  | { kind: "volume"; name: string }
  /** A file or a folder of the task. A trial gets a copy, and an empty folder for what is missing. */
  | { kind: "file" | "folder" | "missing"; path: string }
  | { kind: "host"; path: string }
  /** One of the folders under `/logs` of `main`. */
  | { kind: "logs"; path: string }
);

/** Compose's keys that go to the container as they are. Only those that a service sets are present. */
export interface ContainerSettings {
  user?: string;
  hostname?: string;
  restart?: string;
  init?: boolean;
  tty?: boolean;
  stdinOpen?: boolean;
  readOnly?: boolean;
  shmBytes?: number;
  pidsLimit?: number;
  /** Mount options by path. */
  tmpfs?: Variables;
  capAdd?: readonly string[];
  capDrop?: readonly string[];
  privileged?: boolean;
  securityOptions?: readonly string[];
  devices?: readonly string[];
  sysctls?: Variables;
  ulimits?: Readonly<Record<string, { soft: number; hard: number }>>;
  /** As `name:address`. */
  extraHosts?: readonly string[];
  dns?: readonly string[];
  groups?: readonly string[];
}

export type ServiceCondition = "service_started" | "service_healthy" | "service_completed_successfully";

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
  dependsOn: { service: string; condition: ServiceCondition; required: boolean }[];
  /** Each with the names that lead to this service there. */
  networks: { network: string; names: string[] }[];
  /** The service whose network it uses in place of its own. */
  sharesNetworkOf: string | null;
  mounts: ServiceMount[];
  settings: ContainerSettings;
}

/** A Compose file with its variables filled in. */
export interface Compose {
  file: string;
  main: ComposeService;
  sides: ComposeService[];
  networks: { name: string; internal: boolean }[];
}
