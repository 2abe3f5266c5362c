import type { Container } from "./container.js";
import { runAsRoot, unlessHelperFails } from "./session.js";

export interface CgroupFacts {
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
export async function readCgroup(container: Container): Promise<CgroupFacts> {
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
