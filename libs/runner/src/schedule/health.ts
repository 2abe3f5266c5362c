import { setTimeout as sleep } from "node:timers/promises";
import type { SandboxProvider } from "@benchgate/registry";
import { toFailure, type Failure } from "@benchgate/task";
import { diskShortage, FULL_DISK_MB } from "@benchgate/trial";

/** The pauses between looks at a provider that does not answer. An engine's restart fits in them. */
const PROBE_WAITS_SEC = [1, 2, 4, 8];

/** Stops a run whose machine cannot go on, so that one fault does not run through thousands of trials. */
export class Health {
  #halt: Failure | null = null;
  #probing: Promise<void> | undefined;
  readonly #working = new Set<Promise<unknown>>();
  readonly #folders = new Set<string>();

  constructor(
    private readonly provider: SandboxProvider,
    private readonly minFreeDiskMb: number,
    private readonly signal: AbortSignal,
  ) {}

  /** Adds folders that trials write to. */
  watch(folders: readonly string[]): void {
    for (const folder of folders) this.#folders.add(folder);
  }

  /** Why no further trial starts, or null. */
  get halt(): Failure | null {
    return this.signal.aborted ? toFailure(this.signal.reason) : this.#halt;
  }

  /** Does a trial's work once the provider and the disk allow it, unless the run halts first. */
  async whenWell(work: () => Promise<void>): Promise<void> {
    await this.#probing;
    while (!this.halt) {
      const shortage = diskShortage([...this.#folders], this.minFreeDiskMb);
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
    // A disk that has room again, as after a sandbox that filled it, need not stop the run.
    if (failure.kind === "disk-full")
      this.#halt ??= diskShortage([...this.#folders], FULL_DISK_MB) && failure;
    else if (!this.halt) this.#probing ??= this.#probe().finally(() => (this.#probing = undefined));
  }

  async #probe(): Promise<void> {
    const { provider, signal } = this;
    for (const waitSec of [...PROBE_WAITS_SEC, null]) {
      const failure = await provider.probe().then(() => null, toFailure);
      if (!failure) return;
      if (waitSec === null) this.#halt ??= failure;
      else if (!(await sleep(waitSec * 1000, true, { signal }).catch(() => false))) return;
    }
  }
}
