import type { Limits } from "@benchgate/task";
import { type CgroupFacts, readCgroup } from "./cgroup.js";
import type { Container } from "./container.js";
import { cpuQuota, memoryBytes } from "./request.js";

type Limit = keyof Limits;

/** How an engine says that it cannot have such a limit at all. */
const REFUSALS: Readonly<Record<Limit, RegExp>> = {
  cpus: /controller .cpu. is not available|cpu\.max|cfs_(quota|period)/,
  memoryMb: /controller .memory. is not available|memory\.(swap\.)?max.*no such file/i,
  storageMb: /storage.?opt|quota.* not (supported|enabled)|size cannot be smaller/i,
};
const LIMITS = Object.keys(REFUSALS) as Limit[];

/** Others, such as containerd's `overlayfs`, take a size and may ignore it. */
const DRIVERS_WITH_QUOTA = ["overlay", "overlay2", "btrfs", "zfs", "devicemapper"];

/** Learns, from the first sandbox that has each limit, whether this engine enforces it. */
export class LimitSupport {
  private readonly refused = new Set<Limit>();
  private readonly verdicts = new Map<Limit, Promise<boolean>>();

  /** The limits to ask the engine for. */
  accepted(limits: Limits): Limits {
    return { ...limits, ...Object.fromEntries([...this.refused].map((limit) => [limit, null])) };
  }

  /** Whether the engine's words refuse one of the limits sent. It is then left out from now on. */
  learnRefusal(sent: Limits, said: string): boolean {
    const limit = LIMITS.find((each) => sent[each] !== null && REFUSALS[each].test(said));
    if (limit) this.refused.add(limit);
    return limit !== undefined;
  }

  /** Those of `wanted` that do not hold for a container that was made with `sent`. */
  async unenforced(container: Container, wanted: Limits, sent: Limits): Promise<Partial<Limits>> {
    let reading: Promise<CgroupFacts> | undefined;
    const cgroup = (): Promise<CgroupFacts> => (reading ??= readCgroup(container));
    const checks: Record<Limit, (value: number) => Promise<boolean>> = {
      cpus: async (cpus) => (await cgroup()).cpuQuota === cpuQuota(cpus),
      memoryMb: async (megabytes) => (await cgroup()).memoryBytes === memoryBytes(megabytes),
      storageMb: async () => DRIVERS_WITH_QUOTA.includes((await container.inspect()).Driver),
    };
    const missing: Partial<Limits> = {};
    for (const limit of LIMITS) {
      const value = sent[limit];
      const holds = value !== null && (await this.verdict(limit, () => checks[limit](value)));
      if (!holds) missing[limit] = wanted[limit];
    }
    return missing;
  }

  /** Those of `wanted` that the engine is known not to enforce. It runs nothing, for a service may have no shell. */
  async knownUnenforced(wanted: Limits): Promise<Partial<Limits>> {
    const missing: Partial<Limits> = {};
    for (const limit of LIMITS) {
      const holds = await this.verdicts.get(limit)?.catch(() => true);
      if (this.refused.has(limit) || holds === false) missing[limit] = wanted[limit];
    }
    return missing;
  }

  /** A check that fails is forgotten, and fails only the sandbox that it ran in. */
  private async verdict(limit: Limit, check: () => Promise<boolean>): Promise<boolean> {
    const earlier = this.verdicts.get(limit);
    if (earlier) return earlier.catch(() => this.verdict(limit, check));
    const verdict = check().catch((error: unknown) => {
      this.verdicts.delete(limit);
      throw error;
    });
    this.verdicts.set(limit, verdict);
    return verdict;
  }
}
