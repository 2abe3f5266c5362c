import { setTimeout as sleep } from "node:timers/promises";
import type { Resources } from "@benchgate/runner";
import type { ActivitySlotInfo, CustomSlotSupplier, SlotPermit } from "@temporalio/worker";
import { fits } from "../shared/worker-info.js";

const MOST_DOUBLINGS = 7;

/**
 * A worker's free slots, CPUs and memory. It asks Temporal for one trial at a time, and only while a trial like the last would
 * fit, so that it seldom has to hand one back and never holds one that it cannot start.
 */
export class SlotSupplier implements CustomSlotSupplier<ActivitySlotInfo> {
  readonly type = "custom";
  readonly #running = new Set<Resources>();
  /** The request for work that is out, or whose answer is not yet taken or handed back. */
  #asking: SlotPermit | null = null;
  #expected = { need: { cpus: 0, memoryMb: 0 }, until: 0, misses: 0 };
  #pausedUntil = 0;
  /** Aborts, and is replaced, whenever a slot is taken or released. */
  #change = new AbortController();

  constructor(
    readonly slots: number,
    readonly resources: Resources,
    /** How long the last trial's size stands for the next one's. It doubles each time that the guess was right. */
    private readonly expectMs: number,
  ) {}

  /** Takes room for up to `most` trials of that size. It gives none if not one fits. */
  take(need: Resources, most = 1): { count: number; release(): void } {
    const taken: Resources[] = [];
    while (taken.length < most && this.#hasRoomFor(need)) {
      const share = { ...need };
      taken.push(share);
      this.#running.add(share);
    }
    if (fits(need, this.resources)) {
      const same = fits(need, this.#expected.need) && fits(this.#expected.need, need);
      const misses = Math.min(
        (same ? this.#expected.misses : 0) + (taken.length === 0 ? 1 : 0),
        MOST_DOUBLINGS,
      );
      this.#expected = { need, misses, until: performance.now() + this.expectMs * 2 ** misses };
    }
    if (taken.length > 0) this.#asking = null;
    this.#changed();
    return {
      count: taken.length,
      release: () => {
        for (const share of taken) this.#running.delete(share);
        this.#changed();
      },
    };
  }

  /** Asks for no work for a while, so that what the worker hands back goes to others. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
  }

  async reserveSlot(_context: unknown, signal: AbortSignal): Promise<SlotPermit> {
    for (;;) {
      signal.throwIfAborted();
      const now = performance.now();
      const { need, until } = this.#expected;
      const free = this.#hasRoomFor(now < until ? need : { cpus: 0, memoryMb: 0 });
      if (free && !this.#asking && now >= this.#pausedUntil) return (this.#asking = {});
      const dueAt = Math.min(...[until, this.#pausedUntil].filter((at) => at > now), now + this.expectMs);
      const wake = AbortSignal.any([signal, this.#change.signal]);
      await sleep(dueAt - now + 1, undefined, { signal: wake, ref: false }).catch(() => undefined);
    }
  }

  tryReserveSlot(): null {
    return null;
  }

  markSlotUsed(): void {
    // The trial's size is known only once its plan is read, which ends in `take` or in the slot's release.
  }

  releaseSlot({ permit }: { permit: SlotPermit }): void {
    if (permit === this.#asking) this.#asking = null;
    this.#changed();
  }

  #hasRoomFor(need: Resources): boolean {
    const total = [...this.#running].reduce(
      (a, b) => ({ cpus: a.cpus + b.cpus, memoryMb: a.memoryMb + b.memoryMb }),
      need,
    );
    return this.#running.size < this.slots && fits(total, this.resources);
  }

  #changed(): void {
    this.#change.abort();
    this.#change = new AbortController();
  }
}
