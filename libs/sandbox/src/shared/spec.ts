import type { Image, ImageRequest, SandboxSpec } from "@benchgate/registry";
import type { Limits, Note } from "@benchgate/task";

/** Holds the run's id, on everything that an engine or a service keeps for the run. */
export const RUN_LABEL = "benchgate.run";

const LIMITS = [
  ["cpus", "CPU", ""],
  ["memoryMb", "memory", " MB"],
  ["storageMb", "storage", " MB"],
] as const;

/** One note for each limit that has a value. Pass only those that the provider does not enforce. */
export function limitNotes(unenforced: Partial<Limits>, provider: string): Note[] {
  return LIMITS.flatMap(([key, name, unit]) => {
    const value = unenforced[key] ?? null;
    if (value === null) return [];
    const message = `The ${provider} provider does not enforce the ${name} limit of ${value}${unit} here.`;
    return [{ kind: "limit-not-enforced", message }];
  });
}

/** The spec of a sandbox for a provider's own use, such as a build's. */
export function plainSpec(
  imageId: Image["id"],
  run: Pick<ImageRequest, "runId" | "signal" | "network" | "guard">,
): SandboxSpec {
  return {
    runId: run.runId,
    signal: run.signal,
    image: { id: imageId, warnings: [] },
    network: { mode: run.network ? "public" : "no-network" },
    guard: run.guard,
    limits: { cpus: null, memoryMb: null, storageMb: null },
    env: {},
    workdir: null,
    folders: [],
    mounts: [],
  };
}
