import { setTimeout as sleep } from "node:timers/promises";
import type { SandboxProvider } from "@benchgate/registry";
import { toFailure, type Failure } from "@benchgate/task";
import { diskShortage, FULL_DISK_MB } from "@benchgate/trial";

/** The pauses between looks at a provider that does not answer. An engine's restart fits in them. */
const PROBE_WAITS_SEC = [1, 2, 4, 8];

export interface HealthPlan {
  provider: SandboxProvider;
  /** Where trials write. */
  folders: readonly string[];
  minFreeDiskMb: number;
  signal: AbortSignal;
}

/** Stops a job whose machine cannot go on, so that one fault does not run through thousands of trials. */
export class Health {
  #halt: Failure | null = null;
  #probing: Promise<void> | undefined;
  readonly #working = new Set<Promise<unknown>>();

  constructor(private readonly plan: HealthPlan) {}

  /** Why no further trial starts, or null. */
  get halt(): Failure | null {
    return this.plan.signal.aborted ? toFailure(this.plan.signal.reason) : this.#halt;
  }

  /** Does a trial's work once the provider and the disk allow it, unless the job halts first. */
  async whenWell(work: () => Promise<void>): Promise<void> {
    await this.#probing;
    while (!this.halt) {
      const shortage = diskShortage(this.plan.folders, this.plan.minFreeDiskMb);
      if (!shortage) {
        const working = work();
        this.#working.add(working);
        return working.finally(() => this.#working.delete(working));
      }
      // A trial that ends gives its space back.
      if (this.#working.size > 0) await Promise.race(this.#working);
      else this.#halt = toFailure(shortage);
    }
  }

  /** Takes a failure of ours, and holds new trials back until it is known whether the machine still works. */
  suspect(failure: Failure): void {
    // A disk that has room again, as after a sandbox that filled it, need not stop the job.
    if (failure.kind === "disk-full") this.#halt ??= diskShortage(this.plan.folders, FULL_DISK_MB) && failure;
    else if (!this.halt) this.#probing ??= this.#probe().finally(() => (this.#probing = undefined));
  }

  async #probe(): Promise<void> {
    const { provider, signal } = this.plan;
    for (const waitSec of [...PROBE_WAITS_SEC, null]) {
      const failure = await provider.probe().then(() => null, toFailure);
      if (!failure) return;
      if (waitSec === null) this.#halt ??= failure;
      else if (!(await sleep(waitSec * 1000, true, { signal }).catch(() => false))) return;
    }
  }
}
