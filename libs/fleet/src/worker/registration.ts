import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Gateway, ModelApi, Registry, Services } from "@benchgate/registry";
import { isSecret, messageOf } from "@benchgate/task";
import pLimit from "p-limit";
import { VERSION } from "../shared/address.js";
import type { FleetConnection } from "../shared/connection.js";
import type { WorkerInfo } from "../shared/worker-info.js";
import { putJson } from "../store/store.js";
import type { SlotSupplier } from "./slot-supplier.js";

const APIS: readonly ModelApi[] = ["anthropic", "gemini", "openai"];

/** `allowed` names the variables that jobs may read. */
export async function describeWorker(
  { registry, services, gateway }: { registry: Registry; services: Services; gateway: Gateway },
  timeoutMs: number,
  { slots, resources }: SlotSupplier,
  allowed: readonly string[],
): Promise<WorkerInfo> {
  const probes = registry.list("sandboxes").map(async ({ name }): Promise<[string, string | null][]> => {
    // A provider that needs options is probed when a job brings them.
    const provider = await registry.get("sandboxes", name).catch(() => null);
    return provider?.machine ? [[name, await provider.probe().then(() => null, messageOf)]] : [];
  });
  return {
    name: `${hostname().replace(/[^\w.-]/g, "-")}-${process.pid}-${randomBytes(2).toString("hex")}`,
    version: VERSION,
    renewMs: timeoutMs / 2,
    draining: false,
    slots,
    resources,
    parts: Object.fromEntries(
      registry.list().map(({ kind, name }) => [`${kind}/${name}`, registry.versionOf(kind, name)]),
    ),
    sandboxes: Object.fromEntries((await Promise.all(probes)).flat()),
    keys: Object.keys(services.env).filter((name) => isSecret(name, services.env[name] ?? "")),
    keyless: APIS.filter(
      (api) => gateway.credential({ api, model: "", backgroundModels: [], credentials: [] })?.value === "",
    ),
    variables: allowed.filter((name) => services.env[name] !== undefined),
  };
}

/** Keeps a worker's `WorkerInfo` in the store, for clients to find. */
export class WorkerRegistration {
  readonly #oneAtATime = pLimit(1);
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly connection: FleetConnection,
    private info: WorkerInfo,
    private readonly notice: (message: string) => void,
  ) {}

  async register(): Promise<void> {
    await this.#write();
    this.#timer = setInterval(() => {
      if (this.#oneAtATime.pendingCount === 0) void this.#try(() => this.#write());
    }, this.info.renewMs);
  }

  drain(): Promise<void> {
    return this.#try(async () => {
      const before = this.#key();
      this.info = { ...this.info, draining: true };
      await this.#write();
      if (before !== this.#key()) await this.connection.store.remove(before);
    });
  }

  withdraw(): Promise<void> {
    clearInterval(this.#timer);
    return this.#try(() => this.connection.store.remove(this.#key()));
  }

  #key(): string {
    return `${this.connection.workersFolder}/${this.info.name}${this.info.draining ? ".draining" : ""}`;
  }

  #write(): Promise<void> {
    return putJson(this.connection.store, this.#key(), this.info);
  }

  #try(work: () => Promise<void>): Promise<void> {
    return this.#oneAtATime(work).catch((error: unknown) => this.notice(messageOf(error)));
  }
}
