import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "@benchgate/config";
import type { Gateway, Machine, Registry, Services } from "@benchgate/registry";
import { messageOf, toFailure, type Failure, type Trial } from "@benchgate/task";
import { withRetries, providerOf, TrialRecord, type Executor, type TrialSpec } from "@benchgate/trial";
import { Admission, type Ticket } from "./admission.js";
import { Builds } from "./builds.js";
import { declaredResources, type Resources } from "./capacity.js";
import { demandsOf } from "./demands.js";
import { dispatch } from "./dispatch.js";
import type { FleetControl } from "./fleet.js";
import { Health } from "./health.js";

const SHORT_JOB_MS = 15_000;

export interface Here extends FleetControl {
  executor: Executor;
  registry: Registry;
  services: Services;
  gateway: Gateway;
  config: Config;
  sandbox: string;
  /** The job's folder. */
  dir: string;
}

/** Runs trials on this machine. It gives the failure that kept the rest from starting, if one did. */
export async function runHere(specs: readonly TrialSpec[], here: Here): Promise<Failure | null> {
  const { config, sandbox, executor, signal, onEvent } = here;
  const provider = await providerOf(sandbox, config, here.registry);
  const folders = [here.dir, here.services.home];
  const askMachine = async (): Promise<Machine | undefined> => {
    const machine = await provider.machine?.().catch(() => undefined);
    folders.push(...(machine?.folders ?? []));
    return machine;
  };
  const resourcesOf = await declaredResources(specs, here.services.env);
  // An engine can be slow to answer, so a short job whose tasks declare nothing never asks.
  const declared = specs.some((spec) => Object.values(resourcesOf(spec)).some(Boolean));
  const machine = declared ? await askMachine() : undefined;
  const asking = declared ? undefined : setTimeout(() => void askMachine(), SHORT_JOB_MS).unref();
  const health = new Health({ provider, folders, minFreeDiskMb: config.capacity.minFreeDiskMb, signal });
  const builds = new Builds(executor, config.concurrency, signal);
  const cleaning = new Set<Promise<void>>();

  async function runAndStore(spec: TrialSpec, cleanUps: (() => Promise<unknown>)[]): Promise<void> {
    const tryOnce = async (): Promise<Trial> => {
      await cleanUp(cleanUps);
      const dir = await here.begin(spec);
      const log = builds.takeLog(spec);
      if (log) appendFileSync(join(dir, "build.log"), log);
      const later = (work: () => Promise<unknown>): void => void cleanUps.push(work);
      return executor.run(spec, { dir, signal, onEvent, later });
    };
    const trial = await withRetries(tryOnce, here).catch((error: unknown) =>
      new TrialRecord(spec.identity).failed(toFailure(error)),
    );
    if (trial.error?.owner === "infrastructure") health.suspect(trial.error);
    await here.finish(spec, trial).catch((error: unknown) => health.suspect(toFailure(error)));
  }

  /** The score stands even if something will not go. The run's end tries again. */
  async function cleanUp(cleanUps: (() => Promise<unknown>)[]): Promise<void> {
    for (const work of cleanUps.splice(0)) {
      await work().catch((error: unknown) =>
        onEvent({ type: "notice", message: `A sandbox could not be removed yet: ${messageOf(error)}` }),
      );
    }
  }

  async function run(spec: TrialSpec, ticket: Ticket): Promise<void> {
    await health.whenWell(async () => {
      const cleanUps: (() => Promise<unknown>)[] = [];
      await runAndStore(spec, cleanUps);
      // An engine that removes more slowly than it starts must not pile sandboxes up.
      if (cleaning.size < config.concurrency) ticket.finish();
      const cleaned = cleanUp(cleanUps);
      cleaning.add(cleaned);
      await cleaned;
      cleaning.delete(cleaned);
    });
    ticket.release();
  }

  await dispatch(specs, {
    admission: admissionFor(machine, here),
    builds,
    ahead: config.concurrency,
    resourcesOf,
    ...(await demandsOf(specs, here)),
    stopped: () => health.halt !== null,
    run,
  });
  clearTimeout(asking);
  return health.halt;
}

function admissionFor(machine: Machine | undefined, { config, onEvent }: Here): Admission {
  const { cpus = machine?.cpus, memoryMb = machine?.memoryMb } = config.capacity;
  const capacity = { slots: config.concurrency, cpus: cpus ?? Infinity, memoryMb: memoryMb ?? Infinity };
  const told = new Set<keyof Resources>();
  return new Admission(capacity, (resource) => {
    if (told.has(resource)) return;
    told.add(resource);
    const amount = `${capacity[resource]} ${resource === "cpus" ? "CPUs" : "MB of memory"}`;
    onEvent({
      type: "notice",
      message: `Fewer than ${config.concurrency} trials run at a time, since their tasks declare more than ${amount} together. capacity.${resource} in benchgate.yaml sets that limit.`,
    });
  });
}
