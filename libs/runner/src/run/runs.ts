import { randomUUID } from "node:crypto";
import type { Config } from "@benchgate/config";
import { construct, token, tokens } from "@benchgate/registry";
import { Container, ContainerModule } from "inversify";
import type { CallControl } from "../control.js";
import { Scheduler } from "../schedule/scheduler.js";
import { SandboxChooser } from "./choose-sandbox.js";
import type { Lease, Leases } from "./leases.js";
import { runnerTokens } from "./tokens.js";
import { TrialQueue } from "./trials.js";

const { gateway, registry, services } = tokens;
const { executor, fleet } = runnerTokens;
const [control, lease] = [token<CallControl>("control"), token<Lease>("lease")];

/** One job, gate or audit, from its start to its clean-up. */
export class Run {
  readonly id: string;
  /** A folder that is removed with the run. */
  readonly scratchDir: string;

  constructor(
    private readonly lease: Lease,
    readonly trials: TrialQueue,
    /** For trials that are no part of a job, as an audit's. */
    readonly scheduler: Scheduler,
    private readonly chooser: SandboxChooser,
    private readonly control: CallControl,
  ) {
    this.id = lease.runId;
    this.scratchDir = lease.scratchDir;
  }

  /**
   * Makes sure that the verifier and a sandbox provider are usable, and gives the provider's name. With `foreign`,
   * some task is other people's, and `auto` never means `local`.
   */
  prepare(config: Config, foreign = false): Promise<string> {
    return this.chooser.prepare(config, foreign, this.lease, this.control);
  }
}

/** What each run has one of. */
const runModule = new ContainerModule(({ bind }) => {
  bind(Scheduler).toResolvedValue(construct(Scheduler), [executor, registry, services, gateway]);
  bind(TrialQueue).toResolvedValue(construct(TrialQueue), [Scheduler, fleet, gateway, control]);
  bind(Run).toResolvedValue(construct(Run), [lease, TrialQueue, Scheduler, SandboxChooser, control]);
});

/** Starts runs. Each is a child container, and ends its lease when it is unloaded. */
export class Runs {
  constructor(
    private readonly parent: Container,
    private readonly leases: Leases,
  ) {}

  /** Holds a lease while `work` runs, and removes what this run and dead ones left. */
  async with<T>(call: CallControl, work: (run: Run) => Promise<T>, id: string = randomUUID()): Promise<T> {
    const container = new Container({ parent: this.parent, defaultScope: "Singleton" });
    container.load(runModule);
    container.bind(control).toConstantValue(call);
    container
      .bind(lease)
      .toConstantValue(await this.leases.take(id, call))
      .onDeactivation((held) => held.end());
    try {
      return await work(container.get(Run));
    } finally {
      await container.unbindAllAsync();
    }
  }
}
