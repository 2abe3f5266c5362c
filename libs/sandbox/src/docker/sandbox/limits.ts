import type { Limits } from "@benchgate/task";
import { memoized, orUndo } from "../../shared/index.js";
import type { Container } from "./container.js";
import { cpuQuota, memoryBytes } from "./request.js";
import { runAsRoot, unlessHelperFails } from "./session.js";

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
    const cgroup = memoized(() => readCgroup(container));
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
    const verdict = orUndo(check(), () => this.verdicts.delete(limit));
    this.verdicts.set(limit, verdict);
    return verdict;
  }
}

interface CgroupFacts {
  memoryBytes: number;
  cpuQuota: number;
  /** How many processes the kernel has killed for memory. */
  kills: number;
}

// Builtins only. A sandbox that shares the host's cgroup namespace finds its own group below the root.
const SCRIPT = `
own=
while IFS= read -r line; do case $line in 0::*) own=\${line#0::} ;; esac; done </proc/self/cgroup
cd "/sys/fs/cgroup$own" || cd /sys/fs/cgroup || exit 0
for file in memory.max memory.events cpu.max \\
  memory/memory.limit_in_bytes memory/memory.oom_control cpu/cpu.cfs_quota_us; do
  while read -r line; do echo "$file $line"; done <$file
done
exit 0`;

/** What the kernel tells the sandbox of its own limits, in either cgroup version. NaN where it tells nothing. */
async function readCgroup(container: Container): Promise<CgroupFacts> {
  const text = await runAsRoot(container, "read a sandbox's limits", ["/bin/sh", "-c", SCRIPT]);
  const numberAfter = (start: string): number => Number(new RegExp(`${start} (\\d+)`).exec(text)?.[1]);
  return {
    memoryBytes: numberAfter("memory.(?:max|limit_in_bytes)"),
    cpuQuota: numberAfter("cpu.(?:max|cfs_quota_us)"),
    kills: numberAfter(" oom_kill"),
  };
}

/** Tells, after each command, whether the kernel has killed a process since the last time. */
export class MemoryWatch {
  private kills = 0;

  constructor(private readonly container: Container) {}

  async killedSinceLast(exitCode: number | null): Promise<boolean> {
    // Docker flags the first kill as it happens, which spares most commands a look inside. Podman does not.
    const flagged = this.container.engine.podman === null && exitCode !== 137;
    if (flagged && !(await this.container.inspect()).State.OOMKilled) return false;
    // The command may have removed the shell.
    const kills = (await unlessHelperFails(readCgroup(this.container)))?.kills ?? NaN;
    if (!(kills > this.kills)) return false;
    this.kills = kills;
    return true;
  }
}
