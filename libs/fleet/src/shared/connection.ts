import { randomUUID } from "node:crypto";
import type { Services } from "@benchgate/registry";
import type { FleetAddress } from "@benchgate/runner";
import { infrastructureError, messageOf, usageError, type BenchgateError } from "@benchgate/task";
import { Client, Connection, isGrpcServiceError } from "@temporalio/client";
import { loadClientConnectConfig, type ClientConnectConfig } from "@temporalio/envconfig";
import { withPeers } from "../peers.js";
import { FolderStore } from "../store/folder.js";
import type { Store } from "../store/store.js";
import { VERSION } from "./address.js";

const DEFAULT_TIMEOUT_SEC = 60;
const LONGEST_CALL_MS = 20_000;
/** gRPC's status codes. */
const [NOT_FOUND, PERMISSION_DENIED, UNAUTHENTICATED] = [5, 7, 16];
const WORKFLOW_QUEUE = 1;
/** A job under way outlasts an outage of this many of the fleet's time-outs. */
export const OUTAGE_TIMEOUTS = 10;

/** The connection to a fleet's Temporal server and store, for clients and workers alike. */
export class FleetConnection {
  readonly client: Client;
  readonly timeoutMs: number;
  readonly queueName: string;
  /** Each version has its own queue, so that no worker is given another version's work. */
  readonly taskQueue: string;
  /** Where the queue's workers register in the store. */
  readonly workersFolder: string;

  private constructor(
    readonly address: FleetAddress,
    readonly namespace: string,
    readonly connectionOptions: ClientConnectConfig["connectionOptions"],
    readonly store: Store,
  ) {
    this.timeoutMs = 1000 * (address.timeoutSec ?? DEFAULT_TIMEOUT_SEC);
    this.queueName = address.taskQueue ?? "benchgate";
    this.taskQueue = `${this.queueName}@${VERSION}`;
    this.workersFolder = `workers/${encodeURIComponent(namespace)}@${this.queueName}`;
    const { tls, apiKey, metadata } = connectionOptions;
    const temporal = Connection.lazy({
      address: address.temporal,
      tls,
      apiKey,
      metadata,
      connectTimeout: Math.min(this.timeoutMs, LONGEST_CALL_MS),
      channelArgs: { "grpc.max_reconnect_backoff_ms": 5000 },
    });
    this.client = new Client({ connection: temporal, namespace });
  }

  /** Rejects unless the server and the store both answer. */
  static async open(address: FleetAddress, env: Services["env"]): Promise<FleetConnection> {
    const { namespace = "default", connectionOptions } = profileOf(env);
    const connection = new FleetConnection(
      address,
      address.namespace ?? namespace,
      { ...connectionOptions, address: address.temporal },
      await openStore(address.store, env),
    );
    try {
      await connection.pollers();
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** The names of the workers that asked this queue for work in the last few minutes. */
  async pollers(): Promise<string[]> {
    const request = {
      namespace: this.namespace,
      taskQueue: { name: this.taskQueue },
      taskQueueType: WORKFLOW_QUEUE,
    };
    // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- the enum is in no package of ours
    const { pollers } = await this.call(() => this.client.workflowService.describeTaskQueue(request));
    return pollers.flatMap(({ identity }) => identity ?? []);
  }

  /** Gives calls of Temporal a deadline, and explains their failure. */
  async call<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await this.client.withDeadline(Date.now() + Math.min(this.timeoutMs, LONGEST_CALL_MS), work);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async close(): Promise<void> {
    this.store.close();
    await this.client.connection.close();
  }

  #explain(error: unknown): BenchgateError {
    const cause = error instanceof Error && isGrpcServiceError(error.cause) ? error.cause : error;
    const [code, details]: [number, string] = isGrpcServiceError(cause)
      ? [cause.code, cause.details]
      : [0, messageOf(cause)];
    const server = `Temporal at ${this.address.temporal}`;
    if (code === NOT_FOUND && /namespace/i.test(details)) {
      const message = `${server} has no namespace ${JSON.stringify(this.namespace)}. Create it, or name another with --namespace.`;
      return usageError("temporal-namespace", message, error);
    }
    if (code === PERMISSION_DENIED || code === UNAUTHENTICATED) {
      const message = `${server} refused the credentials for the namespace ${this.namespace} (${details}). Check TEMPORAL_API_KEY, or the client certificate.`;
      return infrastructureError("temporal-denied", message, error);
    }
    const tls = this.connectionOptions.tls ? "on" : "off";
    const message = `Cannot reach ${server} (${details.replace(/\s*Resolution note:\s*$/, "")}). Check --temporal, that the server runs, and whether it takes TLS, which is ${tls} here (TEMPORAL_TLS).`;
    return infrastructureError("temporal-unreachable", message, error);
  }
}

/** Rejects unless the store can be written, listed and deleted from. */
async function openStore(location: string, env: Services["env"]): Promise<Store> {
  const store = location.startsWith("s3://")
    ? new (await withPeers("s3", import("../store/s3.js"))).S3Store(location, env)
    : new FolderStore(location);
  const probe = `probes/${randomUUID()}`;
  try {
    // A listing comes first, since some servers make a mistyped bucket when it is written to.
    await store.list("probes");
    await store.put(probe, "");
    await store.remove(probe);
    return store;
  } catch (error) {
    store.close();
    throw error;
  }
}

/** The settings as Temporal's own tools read them: a profile of `temporal.toml`, under the `TEMPORAL_*` variables. */
function profileOf(env: Services["env"]): ClientConnectConfig {
  const set = Object.entries(env).flatMap(([name, value]): [string, string][] =>
    value ? [[name, value]] : [],
  );
  try {
    return loadClientConnectConfig({ overrideEnvVars: Object.fromEntries(set) });
  } catch (error) {
    const [cause = ""] = messageOf(error).split("\n");
    const message = `Temporal's settings cannot be read (${cause}). Check the TEMPORAL_* variables and temporal.toml.`;
    throw usageError("bad-config", message, error);
  }
}
