import { randomUUID } from "node:crypto";
import { construct, tokens } from "@benchgate/registry";
import { Container, ContainerModule } from "inversify";
import type { CallControl } from "../control.js";
import { Scheduler } from "../schedule/scheduler.js";
import { runnerTokens } from "../tokens.js";
import { SandboxChooser } from "./choose-sandbox.js";
import { Lease } from "./lease.js";
import type { Leases } from "./leases.js";
import { Run } from "./run.js";
import { TrialQueue } from "./trials.js";

const { control, executor, fleet } = runnerTokens;

/** What each run has one of. */
const runModule = new ContainerModule(({ bind }) => {
  bind(Scheduler).toResolvedValue(construct(Scheduler), [
    executor,
    tokens.registry,
    tokens.services,
    tokens.gateway,
  ]);
  bind(TrialQueue).toResolvedValue(construct(TrialQueue), [Scheduler, fleet, tokens.gateway, control]);
  bind(Run).toResolvedValue(construct(Run), [Lease, TrialQueue, Scheduler, SandboxChooser, control]);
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
      .bind(Lease)
      .toConstantValue(await Lease.take(this.leases, id, call))
      .onDeactivation((lease) => lease.end());
    try {
      return await work(container.get(Run));
    } finally {
      await container.unbindAllAsync();
    }
  }
}
