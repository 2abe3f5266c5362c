import type { Lock } from "@benchgate/registry";
import { messageOf, type EventListener } from "@benchgate/task";
import type { CallControl } from "../control.js";
import type { LeasedProvider, Leases } from "./leases.js";

/** One live run's claim on its sandboxes and its scratch folder. While it is held, dead runs are cleaned up. */
export class Lease {
  readonly scratchDir: string;
  readonly #sweep: Promise<string[]>;

  constructor(
    readonly runId: string,
    private readonly lock: Lock,
    private readonly leases: Leases,
    private readonly onEvent: EventListener,
  ) {
    this.scratchDir = leases.scratchDir(runId);
    this.#sweep = leases
      .sweep()
      .catch((error: unknown) => [`Earlier runs could not be cleaned up: ${messageOf(error)}`]);
  }

  static async take(leases: Leases, runId: string, { signal, onEvent }: CallControl): Promise<Lease> {
    return new Lease(runId, await leases.take(runId, signal), leases, onEvent);
  }

  /** Call it before the first sandbox starts, so that a later run can remove them if this one is killed. */
  recordProvider(provider: LeasedProvider): Promise<void> {
    return this.leases.recordProvider(this.runId, provider);
  }

  /** Removes what the run left. What cannot be removed is a notice, and a later run tries again. */
  async end(): Promise<void> {
    for (const message of [...(await this.#sweep), await this.leases.end(this.runId, this.lock)]) {
      if (message !== null) this.onEvent({ type: "notice", message });
    }
  }
}
