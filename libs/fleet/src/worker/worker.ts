import type { Auditor } from "@benchgate/audit";
import { machineResources } from "@benchgate/kit";
import type { Gateway, Registry, Services } from "@benchgate/registry";
import type { FleetAddress, Resources, Runs } from "@benchgate/runner";
import {
  infrastructureError,
  messageOf,
  SCHEMA_VERSION,
  untilAborted,
  type EventListener,
} from "@benchgate/task";
import type { Executor } from "@benchgate/trial";
import { NativeConnection, Worker } from "@temporalio/worker";
import { FleetConnection } from "../shared/connection.js";
import type { Activities } from "../workflows/trials.js";
import { describeWorker, WorkerRegistration } from "./registration.js";
import { installRuntime, workflowCode } from "./runtime.js";
import { SlotSupplier } from "./slot-supplier.js";
import { TrialActivity } from "./trial-activity.js";
import { WorkerRuns } from "./worker-runs.js";

const REPEAT_NOTICE_MS = 60_000;

interface WorkerRequest extends Partial<Resources> {
  address: FleetAddress;
  /** Trials at a time. The default is one for each CPU. */
  concurrency?: number;
  /** The variables of this machine that a job's templates may read. */
  variables: readonly string[];
}

export interface WorkerControl {
  /** Takes no more trials, and ends when those that run have. */
  drain: AbortSignal;
  /** Stops those too, and hands them back. */
  stop: AbortSignal;
  onEvent: EventListener;
}

export interface WorkerSummary {
  schemaVersion: typeof SCHEMA_VERSION;
  name: string;
  /** Trials and audits. */
  served: number;
}

/** The worker's side of a fleet. A process can hold one. */
export class FleetWorker {
  constructor(
    private readonly registry: Registry,
    private readonly services: Services,
    private readonly gateway: Gateway,
    private readonly executor: Executor,
    private readonly runs: Runs,
    private readonly auditor: Auditor,
  ) {}

  /** Serves trials until it is told to drain or to stop. */
  async serve(request: WorkerRequest, { drain, stop, onEvent }: WorkerControl): Promise<WorkerSummary> {
    const { registry, services, gateway, executor, auditor } = this;
    const control = { signal: stop, onEvent: withoutRepeats(onEvent) };
    const machine = machineResources();
    const { cpus = machine.cpus, memoryMb = machine.memoryMb, variables } = request;
    const concurrency = request.concurrency ?? Math.ceil(cpus);
    const connection = await FleetConnection.open(request.address, services.env);
    const { store, timeoutMs } = connection;
    const runs = new WorkerRuns(this.runs, control, store, variables, timeoutMs / 2);
    try {
      const slots = new SlotSupplier(concurrency, { cpus, memoryMb }, timeoutMs / 30);
      const [info, code] = await Promise.all([
        describeWorker({ registry, services, gateway }, timeoutMs, slots, variables),
        workflowCode(services.home),
        // An empty run removes the sandboxes of a worker that was killed here.
        this.runs.with(control, () => Promise.resolve()),
      ]);
      const worker = { info, connection, executor, ledgers: gateway.ledgers, auditor };
      const activity = new TrialActivity(worker, slots, runs, control);
      await poll(activity, code, AbortSignal.any([drain, stop]));
      return { schemaVersion: SCHEMA_VERSION, name: info.name, served: activity.served };
    } finally {
      await runs.close();
      await connection.close();
    }
  }
}

/** `code` is the bundled workflows. Their poller outlasts the trials: those that drain still need their budget. */
async function poll(activity: TrialActivity, code: string, ending: AbortSignal): Promise<void> {
  const { connection, info } = activity.worker;
  const notice = (message: string): void => activity.control.onEvent({ type: "notice", message });
  const { address, namespace, queueName, taskQueue } = connection;
  const failed = (error: unknown): never => {
    throw infrastructureError(
      "worker-failed",
      `The worker cannot go on with Temporal at ${address.temporal}: ${messageOf(error)}`,
      error,
    );
  };
  installRuntime(notice);
  const native = await NativeConnection.connect(connection.connectionOptions).catch(failed);
  const common = { connection: native, namespace, identity: info.name };
  const fixed = { type: "fixed-size", numSlots: 2 } as const;
  const workflows = await Worker.create({
    ...common,
    taskQueue,
    workflowBundle: { code },
    maxCachedWorkflows: 100,
  }).catch(failed);
  const trials = await Worker.create({
    ...common,
    taskQueue: `${taskQueue}/trials`,
    activities: { runTrial: (reference) => activity.run(reference) } satisfies Activities,
    tuner: {
      activityTaskSlotSupplier: activity.slots,
      workflowTaskSlotSupplier: fixed,
      localActivityTaskSlotSupplier: fixed,
      nexusTaskSlotSupplier: fixed,
    },
    maxConcurrentActivityTaskPolls: 1,
    // Trials pace their own heartbeats.
    maxHeartbeatThrottleInterval: 100,
    shutdownGraceTime: "24 days",
  }).catch(failed);

  const registration = new WorkerRegistration(connection, info, notice);
  await registration.register();
  const [workflowsEnded, trialsEnded] = [workflows.run(), trials.run()];
  const { resources } = info;
  notice(
    `The worker ${info.name} serves the task queue ${queueName}: ${info.slots} at a time, within ${resources.cpus} CPUs and ${resources.memoryMb} MB.`,
  );
  const eitherEnded = Promise.race([workflowsEnded, trialsEnded]).catch(() => undefined);
  await untilAborted(ending, () => eitherEnded).catch(() => undefined);
  if (trials.getState() === "RUNNING") trials.shutdown();
  await Promise.allSettled([registration.drain(), trialsEnded]);
  await registration.withdraw();
  if (workflows.getState() === "RUNNING") workflows.shutdown();
  await Promise.all([workflowsEnded, trialsEnded]).catch(failed);
  await native.close();
}

/** Trouble with Temporal or the store is met again every few seconds. */
function withoutRepeats(onEvent: EventListener): EventListener {
  const told = new Set<string>();
  return (event) => {
    if (event.type === "notice") {
      if (told.has(event.message)) return;
      told.add(event.message);
      setTimeout(() => told.delete(event.message), REPEAT_NOTICE_MS).unref();
    }
    onEvent(event);
  };
}
