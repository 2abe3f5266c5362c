import { setMaxListeners } from "node:events";
import type { Config } from "@benchgate/config";
import type { Ledgers, ModelNeeds, Registry, Services } from "@benchgate/registry";
import {
  declaredResources,
  groupsOf,
  NO_LOCAL_FOR_FOREIGN,
  type Audited,
  type CallControl,
  type Fleet,
  type FleetAddress,
  type FleetAudit,
  type FleetControl,
  type Resources,
} from "@benchgate/runner";
import {
  BenchgateError,
  getOrAdd,
  infrastructureError,
  interruptedError,
  isBenchgateError,
  toFailure,
  usageError,
  type TaskReading,
} from "@benchgate/task";
import {
  defaultRetry,
  modelNeedsOf,
  providerOf,
  TrialRecord,
  verifierNameOf,
  type RunSettings,
  type TrialSpec,
} from "@benchgate/trial";
import pLimit from "p-limit";
import { FleetConnection } from "../shared/connection.js";
import {
  budgetWorkflowId,
  type Limit,
  type Outcome,
  type Round,
  type TrialWork,
} from "../shared/protocol.js";
import { hasKey, type WorkerInfo } from "../shared/worker-info.js";
import { NOTHING, sum } from "../workflows/account.js";
import { chainsOf } from "./chains.js";
import { Dispatch, type DispatchRequest } from "./dispatch.js";
import { CALLS_AT_ONCE, unlessGone } from "./queued-round.js";
import { pluginPartsOf, requirementsOf, requireSuitable, cappedToWorkers } from "./requirements.js";
import { Uploader } from "./uploader.js";
import { WorkerDirectory } from "./worker-directory.js";

/** The client's side of a fleet, for one call of the library. */
export class TemporalFleet implements Fleet {
  #opened: Promise<{ connection: FleetConnection; workers: WorkerDirectory }> | undefined;
  #readyWorkers: readonly WorkerInfo[] = [];
  readonly #uploaders = new WeakMap<RunSettings, Uploader>();
  readonly #dispatches = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  constructor(
    public address: FleetAddress,
    private readonly leave: AbortSignal | undefined,
    private readonly registry: Registry,
    private readonly env: Services["env"],
    private readonly ledgers: Ledgers,
  ) {
    setMaxListeners(100_000, this.#closing.signal);
  }

  async prepare(config: Config, control: CallControl, foreign = false): Promise<string> {
    if (config.passCredentials) {
      const message =
        "passCredentials would show the workers' keys to the job's tasks. Remove it, or leave out --temporal.";
      throw usageError("bad-config", message);
    }
    const ready = await this.#ready(control);
    const hasEngine = ready.some((worker) => worker.sandboxes.docker === null);
    const fallsBack = config.sandbox === "auto" && !hasEngine;
    if (fallsBack && foreign)
      throw infrastructureError("no-sandbox", `No worker has a container engine. ${NO_LOCAL_FOR_FOREIGN}`);
    const sandbox = config.sandbox !== "auto" ? config.sandbox : hasEngine ? "docker" : "local";
    const parts = pluginPartsOf(this.registry, "sandboxes", sandbox);
    requireSuitable(ready, { sandbox, parts, keys: [], variables: [] });
    if (fallsBack) {
      const message =
        "No worker has a container engine, so the local sandbox is used. It is for tasks that you trust.";
      control.onEvent({ type: "notice", message });
    }
    return sandbox;
  }

  async slots(control: CallControl): Promise<number> {
    return (await this.#ready(control)).reduce((total, { slots }) => total + slots, 0);
  }

  workersWithoutKey(needs: ModelNeeds): string[] {
    return this.#readyWorkers.filter((worker) => !hasKey(worker, needs)).map(({ name }) => name);
  }

  async runAll(given: Iterable<TrialSpec>, control: FleetControl): Promise<void> {
    const specs = new Map([...given].map((spec) => [spec.identity.id, spec]));
    const [first] = specs.values();
    if (!first || (control.signal.aborted && !this.leave?.aborted)) return;
    const { settings } = first;
    const { retry, tags } = control;
    const { registry, ledgers } = this;
    const { connection } = await this.#open();
    const notice = (message: string): void => control.onEvent({ type: "notice", message });
    const all = [...specs.values()];
    const requirements = await requirementsOf(all, this.#readyWorkers, registry, this.env, notice);
    requireSuitable(this.#readyWorkers, requirements);
    const needOf = await this.#needs(all, first.identity.sandbox, settings, notice);
    const uploader = this.#uploaderOf(connection, settings);
    const specOf = (id: string): TrialSpec => specs.get(id) ?? first;

    const request: DispatchRequest = {
      runId: settings.runId,
      needs: new Map([...specs].map(([id, spec]) => [id, needOf(spec)])),
      requirements,
      resumable: true,
      upload: async (ids) => {
        const spent = await ledgers.spent(settings.ledger);
        const work = await pLimit(CALLS_AT_ONCE).map(ids, async (id): Promise<TrialWork> => {
          if (!this.leave?.aborted) control.signal.throwIfAborted();
          const spec = specOf(id);
          const { identity, taskDigest, agent, skip } = spec;
          return {
            id,
            task: await uploader.task(spec.reading),
            need: needOf(spec),
            spec: { identity, taskDigest, agent, skip },
            access: { foreign: spec.settings.foreign, variables: spec.settings.variables },
            submission:
              spec.submission === undefined ? undefined : await uploader.submission(spec.submission),
            spent: spent.get(id),
          };
        });
        const total = [...spent.values()].reduce((a, b) => sum(a, b), NOTHING);
        const limits = new Map<string, Limit[]>();
        for (const id of ids) limits.set(id, groupsOf(specOf(id), await modelNeedsOf(specOf(id), registry)));
        const plan = await uploader.plan({ requirements, retry, spent: total, tags: tags?.kept });
        return { chains: chainsOf(work, (id) => limits.get(id) ?? []), plan };
      },
      charge: (id, spent) => ledgers.charge(settings.ledger, id, spent),
      take: (id, outcome, round) => storeOutcome(specOf(id), outcome, round, control),
    };
    const done = await this.#dispatch(request, control);
    const { runUsd, runTokens } = settings.config.budget;
    // The job's own ledger now holds all that was spent.
    if (done && (runUsd ?? runTokens)) {
      const account = connection.client.workflow.getHandle(budgetWorkflowId(settings.runId));
      await connection.call(() => unlessGone(account.terminate("The run has ended"))).catch(() => undefined);
    }
  }

  async audit({ task, known, settings, sandbox, dir }: FleetAudit, control: CallControl): Promise<Audited> {
    const { connection } = await this.#open();
    const { path, digest, reading } = task;
    const uploader = this.#uploaderOf(connection, settings);
    const need = (await this.#needs([{ reading, settings }], sandbox, settings, () => undefined))(task);
    const verifier = pluginPartsOf(this.registry, "verifiers", verifierNameOf(reading.task, settings.config));
    const parts = [...pluginPartsOf(this.registry, "sandboxes", sandbox), ...verifier];
    const requirements = { sandbox, parts, keys: [], variables: [] };
    const id = "audit";
    let ending: Outcome = {};
    const request: DispatchRequest = {
      runId: settings.runId,
      needs: new Map([[id, need]]),
      requirements,
      resumable: false,
      async upload() {
        const work = { id, task: await uploader.task(reading), need, audit: { path, digest, known } };
        const retry = defaultRetry(settings.config);
        const plan = await uploader.plan({ requirements, retry, spent: NOTHING });
        return { chains: chainsOf([work], () => []), plan };
      },
      charge: () => Promise.resolve(),
      async take(_id, outcome, round) {
        if (outcome.logs)
          await round.blobs.unpack(outcome.logs, settings.scratchDir, () => dir, { links: false });
        ending = outcome;
      },
    };
    await this.#dispatch(request, control);
    if (ending.audited) return ending.audited;
    control.signal.throwIfAborted();
    const { owner, kind, message } = ending.failure ?? toFailure(this.#closing.signal.reason);
    throw new BenchgateError(owner, kind, message);
  }

  /** Cancels whatever a call that failed has left running. */
  async close(): Promise<void> {
    this.#closing.abort(interruptedError());
    await Promise.allSettled(this.#dispatches);
    await this.#opened?.then(
      ({ connection }) => connection.close(),
      () => undefined,
    );
  }

  #open(): Promise<{ connection: FleetConnection; workers: WorkerDirectory }> {
    return (this.#opened ??= FleetConnection.open(this.address, this.env).then((connection) => {
      this.address = { ...this.address, namespace: connection.namespace };
      return { connection, workers: new WorkerDirectory(connection) };
    }));
  }

  async #ready(control: CallControl): Promise<readonly WorkerInfo[]> {
    return (this.#readyWorkers = await (await this.#open()).workers.ready(control));
  }

  async #dispatch(request: DispatchRequest, { signal, onEvent }: CallControl): Promise<boolean> {
    const { connection, workers } = await this.#open();
    this.#closing.signal.throwIfAborted();
    const control = { signal: AbortSignal.any([signal, this.#closing.signal]), onEvent, leave: this.leave };
    const running = new Dispatch(connection, workers, request, control).run();
    this.#dispatches.add(running);
    return running.finally(() => this.#dispatches.delete(running));
  }

  #uploaderOf({ store }: FleetConnection, settings: RunSettings): Uploader {
    return getOrAdd(this.#uploaders, settings, () => new Uploader(store, settings));
  }

  /** Equal needs are one object. The sandboxes of a provider that has no machine take nothing of a worker's. */
  async #needs(
    specs: Iterable<Pick<TrialSpec, "reading" | "settings">>,
    sandbox: string,
    { config }: RunSettings,
    notice: (message: string) => void,
  ): Promise<(spec: { reading: TaskReading }) => Resources> {
    // A provider may need what only the workers have.
    const provider = await providerOf(sandbox, config, this.registry).catch(() => null);
    const resourcesOf = await declaredResources(provider?.machine ? specs : [], this.env);
    const known = new Map<string, Resources>();
    return (spec) => {
      const declared = resourcesOf(spec);
      const key = `${declared.cpus} CPUs and ${declared.memoryMb} MB`;
      const need = known.get(key) ?? cappedToWorkers(declared, this.#readyWorkers);
      if (!known.has(key) && need !== declared)
        notice(
          `No worker has the ${key} that a task declares. Such trials run on the largest, with what it has.`,
        );
      known.set(key, need);
      return need;
    };
  }
}

/** Puts a trial's logs and result in the job's folder. A score whose logs are damaged is not reported as one. */
async function storeOutcome(
  spec: TrialSpec,
  outcome: Outcome,
  round: Round,
  control: FleetControl,
): Promise<void> {
  const { signal } = control;
  let { trial, failure } = outcome;
  let begun: Promise<string> | undefined;
  const begin = (): Promise<string> => (begun ??= control.begin(spec));
  try {
    if (outcome.logs)
      await round.blobs.unpack(outcome.logs, spec.settings.scratchDir, begin, { links: false });
  } catch (error) {
    if (!isBenchgateError(error) || error.kind !== "store-damaged") throw error;
    [trial, failure] = [undefined, toFailure(error)];
  }
  await begin();
  if (trial?.status === "scored" && outcome.tags)
    for (const name of (await control.tags?.add(outcome.tags)) ?? [])
      control.onEvent({
        type: "notice",
        message: `Workers have different images for ${name}. Pin it by its digest.`,
      });
  if (trial?.error?.kind === "interrupted" && signal.aborted)
    trial = { ...trial, error: toFailure(signal.reason) };
  await control.finish(
    spec,
    trial ?? new TrialRecord(spec.identity).failed(failure ?? toFailure("A worker gave no result.")),
  );
}
