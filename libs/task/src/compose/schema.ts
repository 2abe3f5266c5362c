import { z } from "zod";
import { isTable } from "../values/keys.js";
import {
  amount,
  byName,
  bytes,
  duration,
  flag,
  listOf,
  matching,
  memory,
  mountPoint,
  name,
  oneOrMore,
  pairs,
  spelled,
  table,
  text,
  whole,
  words,
} from "./values.js";

const from =
  (shorthand: (text: string) => unknown) =>
  (value: unknown): unknown =>
    typeof value === "string" ? shorthand(value) : value;

const build = spelled(
  from((context) => ({ context })),
  table({ context: text, dockerfile: text, dockerfile_inline: text, args: pairs, target: name }).partial(),
);

const healthcheck = table({
  test: spelled(
    from((line) => ["CMD-SHELL", line]),
    listOf(text).refine(
      ([kind = "", ...rest]) => kind === "NONE" || (/^CMD(-SHELL)?$/.test(kind) && rest.length > 0),
      "must be NONE, or CMD or CMD-SHELL and then a command",
    ),
  ),
  interval: duration,
  timeout: duration,
  start_period: duration,
  start_interval: duration,
  retries: whole,
  disable: flag,
}).partial();

const conditions = ["service_started", "service_healthy", "service_completed_successfully"] as const;
const dependency = table({
  condition: z.enum(conditions, `must be one of ${conditions.join(", ")}`).default("service_started"),
  required: flag.default(true),
  restart: flag.optional(),
});

/** What is left of the short form's modes goes under `mode`, and so is refused. */
function longVolume(short: string): unknown {
  const [first = "", target, ...modes] = short.split(":");
  if (target === undefined) return { type: "volume", target: first };
  const given = modes.join(",").split(",");
  const others = given.filter((mode) => !/^(|r[ow]|[zZ]|cached|delegated|consistent)$/.test(mode));
  return {
    type: /^[./~]/.test(first) ? "bind" : "volume",
    source: first,
    target,
    read_only: String(given.includes("ro")),
    ...Object.fromEntries(others.map((mode) => [mode, ""])),
  };
}

const volume = spelled(
  from(longVolume),
  table({
    type: z.enum(["volume", "bind", "tmpfs"], "must be volume, bind or tmpfs"),
    source: text.optional(),
    target: mountPoint,
    read_only: flag.default(false),
    consistency: text.optional(),
    bind: table({ create_host_path: flag, selinux: text }).partial().optional(),
    tmpfs: table({ size: bytes }).partial().optional(),
  }),
);

const tmpfs = spelled(
  from((short) => ({ target: short.split(":")[0], options: short.split(":").slice(1).join(":") })),
  table({
    target: mountPoint,
    options: matching(
      /^((r[ow]|(no)?exec|nosuid|nodev|(size|mode|uid|gid)=\w+)(,|$))*$/,
      "among ro, rw, exec, noexec, nosuid, nodev, size, mode, uid and gid",
    ),
  }),
);

const fileUse = spelled(
  from((source) => ({ source })),
  table({ source: name, target: text.optional() }),
);
const resources = table({ cpus: amount, memory, pids: whole }).partial();

/** The allow-list. None of these reaches beyond the task's folder and the trial's containers. */
const FOR_ANYONE = {
  image: matching(/^\S+$/, "an image's name"),
  build,
  entrypoint: words,
  command: words,
  environment: pairs,
  env_file: oneOrMore(
    spelled(
      from((path) => ({ path })),
      table({ path: text, required: flag.default(true) }),
    ),
  ),
  working_dir: matching(/^\//, "an absolute path"),
  user: matching(/^\w[\w.-]*(:\w[\w.-]*)?$/, "a user, or user:group"),
  depends_on: byName(dependency),
  healthcheck,
  restart: matching(
    /^(no|false|always|unless-stopped|on-failure(:\d{1,6})?)$/,
    "no, always, unless-stopped or on-failure",
  ),
  profiles: listOf(name),
  networks: byName(table({ aliases: listOf(name).default([]) })),
  network_mode: matching(
    /^(none|service:.+)$/,
    "none or service:NAME. No service joins a network of the host",
  ),
  hostname: name,
  container_name: name,
  links: listOf(matching(/^[\w.-]+(:\w[\w.-]*)?$/, "a service, or service:alias")),
  volumes: listOf(volume),
  tmpfs: oneOrMore(tmpfs),
  secrets: listOf(fileUse),
  configs: listOf(fileUse),
  init: flag,
  tty: flag,
  stdin_open: flag,
  read_only: flag,
  cap_drop: listOf(name),
  cpus: amount,
  mem_limit: memory,
  shm_size: bytes,
  pids_limit: whole,
  deploy: table({ resources: table({ limits: resources, reservations: resources }).partial() }).partial(),
  // These change nothing that a trial can see.
  expose: listOf(text),
  labels: pairs,
  pull_policy: text,
  stop_signal: text,
  stop_grace_period: duration,
};

/** For `run` on one's own tasks. */
export const OWN_ONLY = {
  cap_add: listOf(name),
  privileged: flag,
  security_opt: listOf(matching(/^(?!seccomp[:=](?!unconfined$))/, "anything but a seccomp profile's file")),
  devices: listOf(matching(/^\/[^:]+(:\/[^:]+)?(:[rwm]+)?$/, "a device's path")),
  sysctls: pairs,
  ulimits: z.record(
    name,
    spelled(
      from((both) => ({ soft: both, hard: both })),
      table({ soft: whole, hard: whole }),
    ),
  ),
  group_add: listOf(name),
  dns: oneOrMore(text),
  extra_hosts: spelled(
    (value) => (Array.isArray(value) ? value.map(from((entry) => entry.replace(/[:=]/, "="))) : value),
    pairs,
  ),
  ports: listOf(z.unknown()),
  platform: text,
  logging: z.unknown(),
};

/** A key with nothing after it is as if it were not there. */
const withoutNulls = (value: unknown): unknown =>
  isTable(value)
    ? Object.fromEntries(Object.entries(value).filter(([, each]) => each !== null))
    : (value ?? {});

const service = spelled(withoutNulls, table({ ...FOR_ANYONE, ...OWN_ONLY }).partial());
const files = byName(table({ file: text }));

export const composeSchema = spelled(
  withoutNulls,
  table({
    version: text,
    name: text,
    services: z.record(name, service, "must be a mapping of services, with plain names"),
    networks: byName(table({ internal: flag, driver: matching(/^bridge$/, "bridge") }).partial()),
    volumes: byName(table({ driver: matching(/^local$/, "local") }).partial()),
    secrets: files,
    configs: files,
  }).partial(),
);

export type Written = z.output<typeof composeSchema>;
export type WrittenService = z.output<typeof service>;
