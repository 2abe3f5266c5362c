import { machineResources } from "@benchgate/registry";
import { type FleetAddress, type Resources } from "@benchgate/runner";
import { infrastructureError, messageOf, SCHEMA_VERSION, type EventListener } from "@benchgate/task";
import { NativeConnection, Worker } from "@temporalio/worker";
import { queueNameOf } from "../address.js";
import type { Host } from "../host.js";
import { Link } from "../link.js";
import type { Card } from "../roster.js";
import type { Activities } from "../workflows/trials.js";
import { cardOf, ShownCard } from "./card.js";
import { Desk } from "./desk.js";
import { Room } from "./room.js";
import { installRuntime, workflowCode } from "./runtime.js";
import { Visits } from "./visits.js";

const REPEAT_NOTICE_MS = 60_000;

export interface WorkerRequest extends Partial<Resources> {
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

export async function serve(
  request: WorkerRequest,
  host: Host,
  control: WorkerControl,
): Promise<WorkerSummary> {
  const onEvent = withoutRepeats(control.onEvent);
  const notice = (message: string): void => onEvent({ type: "notice", message });
  const context = { ...host, signal: control.stop, onEvent };
  const link = await Link.open(request.address, host.services.env);
  try {
    const machine = machineResources();
    const {
      cpus = machine.cpus,
      memoryMb = machine.memoryMb,
      concurrency = Math.ceil(cpus),
      variables,
    } = request;
    const room = new Room(concurrency, { cpus, memoryMb }, link.timeoutMs / 30);
    const [card, code] = await Promise.all([
      cardOf(host, link, room, variables),
      workflowCode(host.services.home),
      // Removes the sandboxes of a worker that was killed here.
      context.runs.with(context, () => Promise.resolve()),
    ]);
    const visits = new Visits(context, link.store, variables, link.timeoutMs / 2);
    const desk = new Desk(link, card, room, visits, context);
    try {
      await poll({ link, card, code, room, desk, notice }, AbortSignal.any([control.drain, control.stop]));
    } finally {
      await visits.close();
    }
    return { schemaVersion: SCHEMA_VERSION, name: card.name, served: desk.served };
  } finally {
    await link.close();
  }
}

interface Parts {
  link: Link;
  card: Card;
  code: string;
  room: Room;
  desk: Desk;
  notice: (message: string) => void;
}

/** Workflows have a poller of their own, which outlasts the trials: those that drain still need their budget. */
async function poll({ link, card, code, room, desk, notice }: Parts, ending: AbortSignal): Promise<void> {
  const { address, namespace, taskQueue } = link;
  const failed = (error: unknown): never => {
    throw infrastructureError(
      "worker-failed",
      `The worker cannot go on with Temporal at ${address.temporal}: ${messageOf(error)}`,
      error,
    );
  };
  installRuntime(notice);
  const connection = await NativeConnection.connect(link.connectionOptions).catch(failed);
  const common = { connection, namespace, identity: card.name };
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
    activities: { runTrial: (ticket) => desk.runTrial(ticket) } satisfies Activities,
    tuner: {
      activityTaskSlotSupplier: room,
      workflowTaskSlotSupplier: fixed,
      localActivityTaskSlotSupplier: fixed,
      nexusTaskSlotSupplier: fixed,
    },
    maxConcurrentActivityTaskPolls: 1,
    // Trials pace their own heartbeats.
    maxHeartbeatThrottleInterval: 100,
    shutdownGraceTime: "24 days",
  }).catch(failed);

  const shown = new ShownCard(link, card, notice);
  await shown.show();
  const [deciding, working] = [workflows.run(), trials.run()];
  const { slots, resources } = card;
  notice(
    `The worker ${card.name} serves the task queue ${queueNameOf(address)}: ${slots} at a time, within ${resources.cpus} CPUs and ${resources.memoryMb} MB.`,
  );
  const told = new Promise((resolve) => {
    if (ending.aborted) resolve(undefined);
    ending.addEventListener("abort", resolve);
  });
  await Promise.race([told, deciding, working]).catch(() => undefined);
  if (trials.getState() === "RUNNING") trials.shutdown();
  await Promise.allSettled([shown.drain(), working]);
  await shown.withdraw();
  if (workflows.getState() === "RUNNING") workflows.shutdown();
  await Promise.all([deciding, working]).catch(failed);
  await connection.close();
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
