import { posix } from "node:path";
import type { Variables } from "../model/task.js";
import type { Path } from "./document.js";
import { mountsOf } from "./mounts.js";
import type { Reader } from "./reader.js";
import type { Written, WrittenService } from "./schema.js";
import type {
  ComposeService,
  ContainerSettings,
  ServiceHealthcheck,
  ServiceImage,
} from "../model/compose.js";
import { MAIN_IMAGE } from "./variables.js";

const present = <T extends object>(values: T): T =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;

export async function serviceOf(
  reader: Reader,
  name: string,
  written: WrittenService,
  all: Written,
): Promise<ComposeService> {
  const path = ["services", name];
  const limits = written.deploy?.resources?.limits;
  const memory = limits?.memory ?? written.mem_limit;
  const sharesNetworkOf = /^service:(.*)/.exec(written.network_mode ?? "")?.[1] ?? null;
  const implied = [
    ...(written.links ?? []).map((link) => link.replace(/:.*/, "")),
    sharesNetworkOf ?? [],
  ].flat();
  const dependencies = {
    ...Object.fromEntries(
      implied.map((other) => [other, { condition: "service_started", required: true } as const]),
    ),
    ...written.depends_on,
  };
  return {
    name,
    line: reader.yaml.lineOf(path),
    image: await imageOf(reader, name, written),
    entrypoint: written.entrypoint ?? null,
    command: written.command ?? null,
    env: await environmentOf(reader, path, written),
    workdir: written.working_dir ?? null,
    limits: {
      cpus: limits?.cpus ?? written.cpus ?? null,
      memoryMb: memory === undefined ? null : Math.ceil(memory / 1024 ** 2),
      storageMb: null,
    },
    healthcheck: healthcheckOf(written),
    dependsOn: Object.entries(dependencies).map(([service, { condition, required }]) => ({
      service,
      condition,
      required,
    })),
    networks: networksOf(reader, name, written, all),
    sharesNetworkOf,
    mounts: await mountsOf(reader, name, written, all),
    settings: settingsOf(reader, name, written),
  };
}

async function imageOf(
  reader: Reader,
  name: string,
  { build, image }: WrittenService,
): Promise<ServiceImage> {
  const path = ["services", name];
  const line = reader.yaml.lineOf([...path, "image"]);
  const named: ServiceImage =
    image === undefined || image === MAIN_IMAGE ? { kind: "main" } : { kind: "named", name: image, line };
  if (name !== "main" && !build && image === undefined) reader.invalid(path, "needs an image or a build.");
  // Harbor's own definition of `main` names the task's ready image, or else builds the folder under any name.
  const prebuilt = reader.scope.own.PREBUILT_IMAGE_NAME;
  if (name === "main" && prebuilt && (image === undefined || image === prebuilt)) return { kind: "main" };
  if (!build) {
    const builds = name === "main" && !prebuilt && (await reader.find(path, `${reader.folder}/Dockerfile`));
    return builds ? { kind: "main" } : named;
  }

  const at = [...path, "build"];
  const context = await reader.require([...at, "context"], build.context ?? ".", "folder");
  if (context === null) return named;
  const options = { context, args: reader.filled([...at, "args"], build.args), target: build.target ?? null };
  if (build.dockerfile_inline !== undefined)
    return { kind: "build", dockerfile: { text: build.dockerfile_inline }, ...options };
  const file = await reader.require([...at, "dockerfile"], build.dockerfile ?? "Dockerfile", "file", context);
  return { kind: "build", dockerfile: { path: file ?? posix.join(context, "Dockerfile") }, ...options };
}

async function environmentOf(reader: Reader, path: Path, written: WrittenService): Promise<Variables> {
  let variables: Variables = {};
  for (const [index, { path: name, required }] of (written.env_file ?? []).entries()) {
    const at = [...path, "env_file", index];
    const inTask = reader.inTask(name);
    if (!required && inTask !== null && !(await reader.find(at, inTask))) continue;
    const file = await reader.require(at, name, "file");
    if (file !== null) variables = { ...variables, ...(await reader.envFile(at, file)) };
  }
  return { ...variables, ...reader.filled([...path, "environment"], written.environment) };
}

function healthcheckOf({ healthcheck: check = {} }: WrittenService): Partial<ServiceHealthcheck> {
  return present({
    command: check.disable ? [] : check.test && healthCommand(check.test),
    intervalSec: check.interval,
    timeoutSec: check.timeout,
    startPeriodSec: check.start_period,
    startIntervalSec: check.start_interval,
    retries: check.retries || undefined,
  });
}

function healthCommand([kind, ...rest]: readonly string[]): string[] {
  return kind === "CMD" ? rest : kind === "CMD-SHELL" ? ["/bin/sh", "-c", ...rest] : [];
}

function networksOf(
  reader: Reader,
  name: string,
  written: WrittenService,
  all: Written,
): ComposeService["networks"] {
  const listed = Object.entries(written.networks ?? {});
  if (written.network_mode !== undefined) {
    if (listed.length > 0)
      reader.invalid(["services", name, "networks"], "cannot stand beside network_mode. Remove one.");
    return [];
  }
  const links = Object.values(all.services ?? {}).flatMap((other) => other.links ?? []);
  const linked = links
    .filter((link) => link.startsWith(`${name}:`))
    .map((link) => link.slice(name.length + 1));
  const names = [name, written.container_name ?? [], written.hostname ?? [], linked].flat();
  if (listed.length === 0) listed.push(["default", { aliases: [] }]);
  return listed.map(([network, { aliases }]) => {
    if (network !== "default" && !Object.hasOwn(all.networks ?? {}, network))
      reader.invalid(["services", name, "networks", network], "is not under networks. Add it there.");
    return { network, names: [...new Set([...names, ...aliases])] };
  });
}

function settingsOf(reader: Reader, name: string, written: WrittenService): ContainerSettings {
  const path = ["services", name];
  const tmpfs = [
    ...(written.tmpfs ?? []).map(({ target, options }) => [target, options] as const),
    ...(written.volumes ?? [])
      .filter(({ type }) => type === "tmpfs")
      .map(({ target, tmpfs: options }) => [target, options?.size ? `size=${options.size}` : ""] as const),
  ];
  if (name === "main" && written.read_only)
    reader.unsupported([...path, "read_only"], "A trial has to put its tests in main. Remove it.");
  // The first process of `main` is ours. It reaps, keeps its input open and never ends.
  const ofFirstProcess = {
    restart: /^(no|false)$/.test(written.restart ?? "") ? undefined : written.restart,
    init: written.init,
    tty: written.tty,
    stdinOpen: written.stdin_open,
    readOnly: written.read_only,
  };
  return present({
    ...(name !== "main" && ofFirstProcess),
    user: written.user,
    hostname: written.hostname,
    shmBytes: written.shm_size,
    pidsLimit: written.deploy?.resources?.limits?.pids ?? written.pids_limit,
    tmpfs: tmpfs.length > 0 ? Object.fromEntries(tmpfs) : undefined,
    capAdd: written.cap_add,
    capDrop: written.cap_drop,
    privileged: written.privileged,
    securityOptions: written.security_opt,
    devices: written.devices,
    sysctls: written.sysctls && reader.filled([...path, "sysctls"], written.sysctls),
    ulimits: written.ulimits,
    extraHosts:
      written.extra_hosts &&
      Object.entries(written.extra_hosts).map(([host, address]) => `${host}:${address ?? ""}`),
    dns: written.dns,
    groups: written.group_add,
  });
}
