import type { Gateway, Registry, Services } from "@benchgate/registry";
import type { Failure } from "@benchgate/task";
import type { Executor, TrialSpec } from "@benchgate/trial";
import { runHere, type Here } from "./run-here.js";

/** Runs one run's trials on this machine. */
export class Scheduler {
  constructor(
    private readonly executor: Executor,
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly gateway: Gateway,
  ) {}

  /** It gives the failure that kept the rest from starting, if one did. */
  runAll(
    specs: readonly TrialSpec[],
    batch: Omit<Here, "executor" | "registry" | "services" | "gateway"> & {
      around?: (executor: Executor) => Executor;
    },
  ): Promise<Failure | null> {
    const { registry, services, gateway } = this;
    const executor = batch.around?.(this.executor) ?? this.executor;
    return runHere(specs, { ...batch, executor, registry, services, gateway });
  }
}
