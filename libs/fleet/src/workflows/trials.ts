import {
  ActivityCancellationType,
  CancellationScope,
  CancelledFailure,
  continueAsNew,
  isCancellation,
  proxyActivities,
  workflowInfo,
} from "@temporalio/workflow";

/** Names and digests. All else is in the store. */
export interface TrialsInput {
  round: string;
  /** Each runs in a history of its own, one after the other. */
  batches: { digest: string; count: number }[];
  /** How many of a batch are queued at a time. */
  window: number;
  timeoutMs: number;
}

export interface WorkReference {
  round: string;
  batch: string;
  index: number;
}

export interface Activities {
  runTrial(reference: WorkReference): Promise<void>;
}

/** Has workers run a batch. Its activities retry by themselves, which adds nothing to a history. */
export async function benchgateTrials(input: TrialsInput): Promise<void> {
  const [batch, ...later] = input.batches;
  if (!batch) return;
  const activities = proxyActivities<Activities>({
    taskQueue: `${workflowInfo().taskQueue}/trials`,
    startToCloseTimeout: "90 days",
    heartbeatTimeout: input.timeoutMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { initialInterval: "1 second", backoffCoefficient: 1 },
  });
  let next = 0;
  const lanes = Array.from({ length: input.window }, async () => {
    while (next < batch.count) {
      await activities
        .runTrial({ round: input.round, batch: batch.digest, index: next++ })
        .catch((error: unknown) => {
          // Any other failure is the one trial's, which the client finds to have no result.
          if (isCancellation(error)) throw error;
        });
    }
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
  // A trial that is stopped stores its result and ends well, so no lane may have seen the cancellation.
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure("The job was cancelled");
  if (later.length > 0) await continueAsNew<typeof benchgateTrials>({ ...input, batches: later });
}
