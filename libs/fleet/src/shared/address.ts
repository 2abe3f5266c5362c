import { resolve } from "node:path";
import type { FleetAddress } from "@benchgate/runner";
import { usageError } from "@benchgate/task";
import { z } from "zod";

/** Set by the build. */
declare const BENCHGATE_VERSION: string | undefined;
export const VERSION = typeof BENCHGATE_VERSION === "string" ? BENCHGATE_VERSION : "unbuilt";

const URL_SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;

/** No message shows the value, since a URL may hold a password. */
const addressSchema = z.object({
  temporal: z
    .string()
    .regex(
      /^([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i,
      "--temporal takes HOST:PORT with no scheme, such as localhost:7233.",
    ),
  store: z
    .string()
    .refine(
      (store) => !URL_SCHEME.test(store) || /^s3:\/\/[\w.-]+(\/[^?#]*)?$/.test(store),
      "--store takes a folder or s3://BUCKET/PREFIX. An endpoint goes in AWS_ENDPOINT_URL, and keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
    ),
  taskQueue: z
    .string()
    .regex(/^\w[\w.-]{0,99}$/, "--task-queue takes up to 100 letters, digits, dots, dashes and underscores.")
    .optional(),
  namespace: z.string().regex(/\S/, "--namespace is empty. Is it a variable that is not set?").optional(),
  timeoutSec: z.number("--fleet-timeout takes from 1 to 86400 seconds.").min(1).max(86_400).optional(),
});

export interface FleetOptions {
  /** The default is `TEMPORAL_NAMESPACE`, else that of Temporal's profile, else `default`. */
  namespace?: string;
  /** Tells apart fleets that share a namespace. The default is `benchgate`. */
  taskQueue?: string;
  /** How long a job waits for a first worker, and how long a worker may be silent. The default is 60. */
  timeoutSec?: number;
  /** Leaves a job to the workers. The call rejects with `detached`, and `resume` attaches again. */
  leave?: AbortSignal;
}

/** Refuses options that cannot name a fleet. `fleet` wins over an address that a job has stored. */
export function addressOf(
  given: Partial<FleetAddress> & { fleet?: FleetOptions },
  cwd: string,
): FleetAddress {
  const { temporal, store, fleet = {} } = given;
  const { namespace = given.namespace, taskQueue = given.taskQueue, timeoutSec = given.timeoutSec } = fleet;
  if (!temporal?.trim() || !store?.trim()) {
    const message =
      "A fleet needs both --temporal HOST:PORT and --store PATH_OR_URL. Give the same two as its workers.";
    throw usageError("bad-argument", message);
  }
  const address = {
    temporal,
    store: URL_SCHEME.test(store) ? store : resolve(cwd, store),
    namespace,
    taskQueue,
    timeoutSec,
  };
  const [problem] = addressSchema.safeParse(address).error?.issues ?? [];
  if (problem) throw usageError("bad-argument", problem.message);
  return address;
}
