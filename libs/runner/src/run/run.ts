import { randomUUID } from "node:crypto";
import type { Config } from "@benchgate/config";
import type { Gateway, Registry, Services } from "@benchgate/registry";
import { messageOf, type EventListener } from "@benchgate/task";
import { verifierOf, type Executor } from "@benchgate/trial";
import type { ResultCache } from "../cache/result-cache.js";
import type { VariableOptions } from "../job/foreign.js";
import { chooseSandbox } from "./choose-sandbox.js";
import type { Fleet } from "./fleet.js";
import { Leases } from "./leases.js";

/** What one call of the library works with. */
export interface RunContext {
  registry: Registry;
  services: Services;
  executor: Executor;
  cache: ResultCache;
  /** Set if trials run on other machines. */
  fleet?: Fleet;
  gateway: Gateway;
  variableOptions?: VariableOptions;
  signal: AbortSignal;
  onEvent: EventListener;
}

/** One job or gate, from its start to its clean-up. */
export interface Run {
  id: string;
  /** A folder that is removed with the run. */
  scratchDir: string;
  /**
   * Makes sure that the verifier and a sandbox provider are usable, and gives the provider's name. With `foreign`,
   * some task is other people's, and `auto` never means `local`.
   */
  prepare(config: Config, foreign?: boolean): Promise<string>;
}

/** Holds a lease while `work` runs, and removes what this run and dead ones left. */
export async function withRun<T>(
  context: RunContext,
  work: (run: Run) => Promise<T>,
  id: string = randomUUID(),
): Promise<T> {
  const { registry, onEvent } = context;
  const leases = new Leases(context.services, registry);
  const lease = await leases.take(id, context.signal);
  const swept = leases
    .sweep()
    .catch((error: unknown) => [`Earlier runs could not be cleaned up: ${messageOf(error)}`]);

  async function prepare(config: Config, foreign = false): Promise<string> {
    await verifierOf(config.verifier, config, registry);
    if (context.fleet) return context.fleet.prepare(config, context, foreign);
    const name = await chooseSandbox(config, foreign, context);
    await leases.recordProvider(id, { name, options: config.options.sandboxes[name] });
    return name;
  }

  try {
    return await work({ id, scratchDir: leases.scratchDir(id), prepare });
  } finally {
    for (const message of [...(await swept), await leases.end(id, lease)]) {
      if (message !== null) onEvent({ type: "notice", message });
    }
  }
}
