import { randomBytes } from "node:crypto";
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from "@temporalio/client";
import pLimit from "p-limit";
import type { FleetConnection } from "../shared/connection.js";
import { Round, type Batch, type Manifest, type Plan } from "../shared/protocol.js";
import { getJson, putJson } from "../store/store.js";
import type { TrialsInput } from "../workflows/trials.js";
import type { Chain } from "./chains.js";

export const CALLS_AT_ONCE = 8;
/** How long a workflow whose last result is in gets to end by itself. */
const WORKFLOW_END_MS = 5000;

/** A round with its workflows. */
export class QueuedRound {
  /** The workflows that are not known to have ended. */
  readonly open: Set<string>;
  /** The ids whose results no client has taken. */
  readonly uncollected: Set<string>;

  private constructor(
    private readonly connection: FleetConnection,
    readonly round: Round,
    readonly manifest: Manifest,
    /** Whether an earlier client queued it. */
    readonly adopted: boolean,
  ) {
    this.open = new Set(Object.keys(manifest.workflows));
    this.uncollected = new Set(Object.values(manifest.workflows).flat());
  }

  /** What earlier clients of a run left, oldest first. */
  static async earlier(connection: FleetConnection, runId: string): Promise<QueuedRound[]> {
    const { store } = connection;
    const found: QueuedRound[] = [];
    for (const name of (await store.list(`runs/${runId}`)).map((listed) => listed.name).sort()) {
      const round = new Round(store, `runs/${runId}/${name}`);
      const manifest = await getJson<Manifest>(store, round.key);
      if (!manifest) continue;
      const queued = new QueuedRound(connection, round, manifest, true);
      for (const { name: id } of await store.list(round.collected)) queued.uncollected.delete(id);
      found.push(queued);
    }
    return found;
  }

  /** Stores the round. `start` then hands it to Temporal, so that no workflow exists that no manifest names. */
  static async plan(
    connection: FleetConnection,
    plan: Plan,
    toQueue: readonly Chain[],
  ): Promise<{ queued: QueuedRound; start: () => Promise<unknown> }> {
    const { store, taskQueue, timeoutMs } = connection;
    const { runId } = plan.settings;
    const name = `${Date.now().toString(36)}-${randomBytes(4).toString("hex")}`;
    const round = new Round(store, `runs/${runId}/${name}`);
    const digest = await round.blobs.putJson(plan);
    const chains = await pLimit(CALLS_AT_ONCE).map(toQueue, async ({ batches, window }, index) => {
      const input: TrialsInput = { round: round.key, batches: [], window, timeoutMs };
      for (const batch of batches)
        input.batches.push({
          digest: await round.blobs.putJson({ plan: digest, work: batch } satisfies Batch),
          count: batch.length,
        });
      return {
        workflowId: `benchgate/${runId}/${name}/${index}`,
        input,
        ids: batches.flat().map(({ id }) => id),
      };
    });
    const manifest = {
      taskQueue,
      workflows: Object.fromEntries(chains.map(({ workflowId, ids }) => [workflowId, ids])),
    };
    await putJson(store, round.key, manifest);

    async function startOne({ workflowId, input }: (typeof chains)[number]): Promise<void> {
      const options = {
        workflowId,
        taskQueue,
        args: [input],
        workflowIdReusePolicy: "REJECT_DUPLICATE" as const,
      };
      await connection.client.workflow.start("benchgateTrials", options).catch((error: unknown) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
    }
    return {
      queued: new QueuedRound(connection, round, manifest, false),
      start: () => eachCall(connection, chains, startOne),
    };
  }

  /** Asks after the first `most` open workflows. Those that still run move to the end, so that all get their turn. */
  check(most: number | undefined, onEnded: (workflowId: string, ending: string) => void): Promise<void> {
    return eachCall(this.connection, [...this.open].slice(0, most), async (id) => {
      const found = await unlessGone(this.connection.client.workflow.getHandle(id).describe());
      const status = found?.status.name ?? "GONE";
      this.open.delete(id);
      if (status === "RUNNING" || status === "CONTINUED_AS_NEW") this.open.add(id);
      else onEnded(id, status);
    });
  }

  /** The workflows end once their trials have stopped. */
  cancel(): Promise<void> {
    return eachCall(this.connection, this.open, (id) =>
      unlessGone(this.connection.client.workflow.getHandle(id).cancel()),
    );
  }

  /** It needs no worker. A running trial stops at its next heartbeat. */
  async terminate(): Promise<void> {
    await eachCall(this.connection, this.open, (id) =>
      unlessGone(this.connection.client.workflow.getHandle(id).terminate("Ended by its client")),
    );
  }

  /** Takes the round out of the store, once no worker can be given any of it. */
  async remove(): Promise<void> {
    const { client, store } = this.connection;
    const deadline = Date.now() + WORKFLOW_END_MS;
    await pLimit(CALLS_AT_ONCE).map([...this.open], async (id) => {
      if (Date.now() > deadline) return;
      const result = client.withDeadline(deadline, () => client.workflow.getHandle(id).result());
      await result.then(
        () => this.open.delete(id),
        () => undefined,
      );
    });
    await this.terminate();
    await store.remove(this.round.key);
    await store.removeFolder(this.round.folder);
  }
}

/** After a failure it makes no more calls, each of which could take its whole deadline. */
async function eachCall<T>(
  connection: FleetConnection,
  items: Iterable<T>,
  call: (item: T) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(CALLS_AT_ONCE).map([...items], async (item) => {
    if (failures.length === 0)
      await connection.call(() => call(item)).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}

export function unlessGone<T>(call: Promise<T>): Promise<T | null> {
  return call.catch((error: unknown) => {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  });
}
