import { setMaxListeners } from "node:events";
import type { Config } from "@benchgate/config";
import type { ModelNeeds } from "@benchgate/registry";
import {
  declaredResources,
  groupsOf,
  NO_LOCAL_FOR_FOREIGN,
  type Audited,
  type Fleet,
  type FleetAddress,
  type FleetAudit,
  type FleetControl,
  type Resources,
} from "@benchgate/runner";
import {
  BenchgateError,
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
import type { Host } from "../host.js";
import { Link } from "../link.js";
import { budgetWorkflowId, type Limit, type Outcome, type Round, type TrialWork } from "../protocol.js";
import { hasKey, type Card } from "../roster.js";
import { NOTHING, sum } from "../workflows/account.js";
import { chainsOf } from "./chains.js";
import { Dispatch, type Errand } from "./dispatch.js";
import { partOf, requirementsOf, requireSuitable, withinReach } from "./needs.js";
import { CALLS_AT_ONCE, unlessGone } from "./queued.js";
import { Shipper } from "./shipper.js";
import { Workers, type Control } from "./workers.js";

/** The client's side of a fleet, for one call of the library. */
export class TemporalFleet implements Fleet {
  #opened: Promise<{ link: Link; workers: Workers }> | undefined;
  #cards: readonly Card[] = [];
  readonly #shippers = new WeakMap<RunSettings, Shipper>();
  readonly #dispatches = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();

  constructor(
    public address: FleetAddress,
    private readonly host: Host,
    private readonly leave: AbortSignal | undefined,
  ) {
    setMaxListeners(100_000, this.#closing.signal);
  }

  async prepare(config: Config, control: Control, foreign = false): Promise<string> {
    if (config.passCredentials) {
      const message =
        "passCredentials would show the workers' keys to the job's tasks. Remove it, or leave out --temporal.";
      throw usageError("bad-config", message);
    }
    const cards = await this.#ready(control);
    let sandbox = config.sandbox;
    if (sandbox === "auto")
      sandbox = cards.some((card) => card.sandboxes.docker === null) ? "docker" : "local";
    if (config.sandbox === "auto" && sandbox === "local" && foreign)
      throw infrastructureError("no-sandbox", `No worker has a container engine. ${NO_LOCAL_FOR_FOREIGN}`);
    const parts = partOf(this.host, "sandboxes", sandbox);
    requireSuitable(cards, { sandbox, parts, keys: [], variables: [] });
    if (config.sandbox === "auto" && sandbox === "local") {
      const message =
        "No worker has a container engine, so the local sandbox is used. It is for tasks that you trust.";
      control.onEvent({ type: "notice", message });
    }
    return sandbox;
  }

  async slots(control: Control): Promise<number> {
    return (await this.#ready(control)).reduce((total, { slots }) => total + slots, 0);
  }

  workersWithoutKey(needs: ModelNeeds): string[] {
    return this.#cards.filter((card) => !hasKey(card, needs)).map(({ name }) => name);
  }

  async runAll(given: Iterable<TrialSpec>, control: FleetControl): Promise<void> {
    const specs = new Map([...given].map((spec) => [spec.identity.id, spec]));
    const [first] = specs.values();
    if (!first || (control.signal.aborted && !this.leave?.aborted)) return;
    const { settings } = first;
    const { ledgers } = this.host.gateway;
    const { link } = await this.#open();
    const notice = (message: string): void => control.onEvent({ type: "notice", message });
    const requirements = await requirementsOf([...specs.values()], this.#cards, this.host, notice);
    requireSuitable(this.#cards, requirements);
    const needOf = await this.#needs(specs.values(), first.identity.sandbox, settings, notice);
    const shipper = this.#shipperOf(link, settings);
    const specOf = (id: string): TrialSpec => specs.get(id) ?? first;

    const errand: Errand = {
      runId: settings.runId,
      needs: new Map([...specs].map(([id, spec]) => [id, needOf(spec)])),
      requirements,
      resumable: true,
      ship: async (ids) => {
        const spent = await ledgers.spent(settings.ledger);
        const work = await pLimit(CALLS_AT_ONCE).map(ids, async (id): Promise<TrialWork> => {
          if (!this.leave?.aborted) control.signal.throwIfAborted();
          const spec = specOf(id);
          const elsewhere = {
            reading: undefined,
            settings: undefined,
            submission: undefined,
            asked: undefined,
          };
          return {
            id,
            task: await shipper.task(spec.reading),
            need: needOf(spec),
            spec: { ...spec, ...elsewhere },
            access: { foreign: spec.settings.foreign, variables: spec.settings.variables },
            submission: spec.submission === undefined ? undefined : await shipper.submission(spec.submission),
            spent: spent.get(id),
          };
        });
        const total = [...spent.values()].reduce((a, b) => sum(a, b), NOTHING);
        const limits = new Map<string, Limit[]>();
        for (const id of ids)
          limits.set(id, groupsOf(specOf(id), await modelNeedsOf(specOf(id), this.host.registry)));
        return {
          chains: chainsOf(work, (id) => limits.get(id) ?? []),
          plan: {
            ...(await shipper.shared()),
            requirements,
            retry: control.retry,
            spent: total,
            tags: control.tags?.kept,
          },
        };
      },
      charge: (id, spent) => ledgers.charge(settings.ledger, id, spent),
      take: (id, outcome, round) => record(specOf(id), outcome, round, control),
    };
    const done = await this.#dispatch(errand, control);
    const { runUsd, runTokens } = settings.config.budget;
    // The job's own ledger now holds all that was spent.
    if (done && (runUsd ?? runTokens)) {
      const account = link.client.workflow.getHandle(budgetWorkflowId(settings.runId));
      await link.call(() => unlessGone(account.terminate("The run has ended"))).catch(() => undefined);
    }
  }

  async audit({ task, known, settings, sandbox, dir }: FleetAudit, control: Control): Promise<Audited> {
    const { link } = await this.#open();
    const { path, digest, reading } = task;
    const shipper = this.#shipperOf(link, settings);
    const need = (await this.#needs([{ reading, settings }], sandbox, settings, () => undefined))(task);
    const verifier = partOf(this.host, "verifiers", verifierNameOf(reading.task, settings.config));
    const parts = [...partOf(this.host, "sandboxes", sandbox), ...verifier];
    const requirements = { sandbox, parts, keys: [], variables: [] };
    const id = "audit";
    let ending: Outcome = {};
    const errand: Errand = {
      runId: settings.runId,
      needs: new Map([[id, need]]),
      requirements,
      resumable: false,
      ship: async () => ({
        chains: chainsOf(
          [{ id, task: await shipper.task(reading), need, audit: { path, digest, known } }],
          () => [],
        ),
        plan: {
          ...(await shipper.shared()),
          requirements,
          retry: defaultRetry(settings.config),
          spent: NOTHING,
        },
      }),
      charge: () => Promise.resolve(),
      async take(_id, outcome, round) {
        if (outcome.logs)
          await round.blobs.unpack(outcome.logs, settings.scratchDir, () => dir, { links: false });
        ending = outcome;
      },
    };
    await this.#dispatch(errand, control);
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
      ({ link }) => link.close(),
      () => undefined,
    );
  }

  #open(): Promise<{ link: Link; workers: Workers }> {
    return (this.#opened ??= Link.open(this.address, this.host.services.env).then((link) => {
      this.address = { ...this.address, namespace: link.namespace };
      return { link, workers: new Workers(link) };
    }));
  }

  async #ready(control: Control): Promise<readonly Card[]> {
    return (this.#cards = await (await this.#open()).workers.ready(control));
  }

  async #dispatch(errand: Errand, { signal, onEvent }: Control): Promise<boolean> {
    const { link, workers } = await this.#open();
    this.#closing.signal.throwIfAborted();
    const control = { signal: AbortSignal.any([signal, this.#closing.signal]), onEvent, leave: this.leave };
    const running = new Dispatch(link, workers, errand, control).run();
    this.#dispatches.add(running);
    try {
      return await running;
    } finally {
      this.#dispatches.delete(running);
    }
  }

  #shipperOf({ store }: Link, settings: RunSettings): Shipper {
    const shipper = this.#shippers.get(settings) ?? new Shipper(store, settings);
    this.#shippers.set(settings, shipper);
    return shipper;
  }

  /** Equal needs are one object. The sandboxes of a provider that has no machine take nothing of a worker's. */
  async #needs(
    specs: Iterable<Pick<TrialSpec, "reading" | "settings">>,
    sandbox: string,
    { config }: RunSettings,
    notice: (message: string) => void,
  ): Promise<(spec: { reading: TaskReading }) => Resources> {
    const { registry, services } = this.host;
    // A provider may need what only the workers have.
    const provider = await providerOf(sandbox, config, registry).catch(() => null);
    const resourcesOf = await declaredResources(provider?.machine ? specs : [], services.env);
    const known = new Map<string, Resources>();
    return (spec) => {
      const declared = resourcesOf(spec);
      const key = `${declared.cpus} CPUs and ${declared.memoryMb} MB`;
      const need = known.get(key) ?? withinReach(declared, this.#cards);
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
async function record(spec: TrialSpec, outcome: Outcome, round: Round, control: FleetControl): Promise<void> {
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
