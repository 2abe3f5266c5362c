import type { SandboxSpec } from "@benchgate/registry";
import type { Limits, Variables } from "@benchgate/task";
import type Docker from "dockerode";
import { RUN_LABEL } from "../../shared/index.js";

type Request = Docker.ContainerCreateOptions;

const CPU_PERIOD_US = 100_000;

/** Tells the first process to kill all others. No program sends it by habit. */
export const KILL_ALL_SIGNAL = "VTALRM";

/**
 * The first process. `wait` reaps every orphan, and the loop outlives a command that kills all it can.
 * The engine holds stdin open, so `read` blocks without any program of the image.
 */
const MAIN = `trap : INT TERM HUP; trap 'kill -STOP -1; kill -KILL -1; wait' ${KILL_ALL_SIGNAL}
exec 3<&0; while :; do { read -r _ <&3 || sleep 86400; } & wait; done`;

/** A quota, because Docker refuses `NanoCpus` above the machine's count. The kernel takes none under 1 ms. */
export const cpuQuota = (cpus: number): number => Math.max(1000, Math.round(cpus * CPU_PERIOD_US));
export const memoryBytes = (megabytes: number): number => Math.ceil(megabytes) * 1024 * 1024;

/** The spec's variables are not here but on each command, so that no snapshot holds them. */
export function firstProcess(token: string): Request {
  return { Entrypoint: ["/bin/sh"], Cmd: ["-c", MAIN, token], OpenStdin: true };
}

/** What sandboxes and side services have in common. */
export function containerRequest(spec: SandboxSpec, limits: Limits): Request {
  const { cpus, memoryMb, storageMb } = limits;
  return {
    Image: spec.image.id,
    Labels: { [RUN_LABEL]: spec.runId },
    StopSignal: "SIGKILL",
    Healthcheck: { Test: ["NONE"] },
    ...(spec.workdir !== null && { WorkingDir: spec.workdir }),
    HostConfig: {
      // An engine's default init would take the place of the first process.
      Init: false,
      Mounts: spec.mounts.map(({ source, target, readOnly }) => ({
        Type: "bind",
        Source: source,
        Target: target,
        ReadOnly: readOnly,
      })),
      ...(spec.network.mode === "no-network" && { NetworkMode: "none" }),
      ...(cpus !== null && { CpuPeriod: CPU_PERIOD_US, CpuQuota: cpuQuota(cpus) }),
      ...(memoryMb !== null && { Memory: memoryBytes(memoryMb), MemorySwap: memoryBytes(memoryMb) }),
      ...(storageMb !== null && { StorageOpt: { size: `${Math.ceil(storageMb)}M` } }),
    },
  };
}

/** Later requests win, but lists and sysctls add up. */
export function merged(...requests: Request[]): Request {
  const host: Record<string, unknown> = {};
  for (const [key, value] of requests.flatMap(({ HostConfig }) =>
    Object.entries<unknown>({ ...HostConfig }),
  )) {
    const before = host[key];
    if (Array.isArray(before) && Array.isArray(value)) host[key] = before.concat(value);
    else if (key === "Sysctls") host[key] = { ...(before as object), ...(value as object) };
    else if (value !== undefined) host[key] = value;
  }
  return Object.assign({}, ...requests, { HostConfig: host }) as Request;
}

export function envList(env: Variables = {}): string[] {
  return Object.entries(env).map(([name, value]) => `${name}=${value}`);
}
