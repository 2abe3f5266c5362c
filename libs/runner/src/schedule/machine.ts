import type { Config } from "@benchgate/config";
import type { SandboxProvider } from "@benchgate/registry";
import type { EventListener } from "@benchgate/task";
import { Admission, type Ticket } from "./admission.js";
import type { Resources } from "./capacity.js";
import { Health } from "./health.js";

/** What all batches of a run share: this machine's slots, CPUs and memory, and the health of its disk and provider. */
export class SharedMachine {
  readonly admission: Admission;
  readonly health: Health;
  /** The admission reads it each time, so `measure` can fill it in later. */
  readonly #capacity: Resources & { slots: number };
  #measured: Promise<void> | undefined;
  #cleaning = 0;

  constructor(
    private readonly provider: SandboxProvider,
    private readonly config: Config,
    signal: AbortSignal,
    onEvent: EventListener,
  ) {
    this.#capacity = { slots: config.concurrency, cpus: Infinity, memoryMb: Infinity };
    this.health = new Health(provider, config.capacity.minFreeDiskMb, signal);
    const told = new Set<keyof Resources>();
    this.admission = new Admission(this.#capacity, (resource) => {
      if (told.has(resource)) return;
      told.add(resource);
      const amount = `${this.#capacity[resource]} ${resource === "cpus" ? "CPUs" : "MB of memory"}`;
      onEvent({
        type: "notice",
        message: `Fewer than ${config.concurrency} trials run at a time, since their tasks declare more than ${amount} together. capacity.${resource} in benchgate.yaml sets that limit.`,
      });
    });
  }

  /** Asks the provider, once, how large the machine is and which folders it writes to. */
  measure(): Promise<void> {
    return (this.#measured ??= this.#measure());
  }

  /** Does a trial's work and then its clean-up, unless the run halts first. It releases the ticket. */
  async use(ticket: Ticket, work: () => Promise<void>, cleanUp: () => Promise<void>): Promise<void> {
    await this.health.whenWell(async () => {
      await work();
      // An engine that removes more slowly than it starts must not pile sandboxes up.
      if (this.#cleaning < this.config.concurrency) ticket.finish();
      this.#cleaning += 1;
      await cleanUp();
      this.#cleaning -= 1;
    });
    ticket.release();
  }

  async #measure(): Promise<void> {
    const machine = await this.provider.machine?.().catch(() => undefined);
    const { cpus = machine?.cpus, memoryMb = machine?.memoryMb } = this.config.capacity;
    this.#capacity.cpus = cpus ?? Infinity;
    this.#capacity.memoryMb = memoryMb ?? Infinity;
    this.health.watch(machine?.folders ?? []);
  }
}
