import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { ModelApi } from "@benchgate/registry";
import { isSecret, messageOf } from "@benchgate/task";
import pLimit from "p-limit";
import { VERSION } from "../address.js";
import type { Host } from "../host.js";
import type { Link } from "../link.js";
import { cardsFolder, type Card } from "../roster.js";
import { putJson } from "../store/store.js";
import type { Room } from "./room.js";

const APIS: readonly ModelApi[] = ["anthropic", "gemini", "openai"];

export async function cardOf(
  { registry, services, gateway }: Host,
  link: Link,
  room: Room,
  allowed: readonly string[],
): Promise<Card> {
  const probes = registry.list("sandboxes").map(async ({ name }): Promise<[string, string | null][]> => {
    // One that needs options is probed when a job brings them.
    const provider = await registry.get("sandboxes", name).catch(() => null);
    return provider?.machine ? [[name, await provider.probe().then(() => null, messageOf)]] : [];
  });
  return {
    name: `${hostname().replace(/[^\w.-]/g, "-")}-${process.pid}-${randomBytes(2).toString("hex")}`,
    version: VERSION,
    renewMs: link.timeoutMs / 2,
    draining: false,
    slots: room.slots,
    resources: room.resources,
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

/** Keeps a worker's card in the store. */
export class ShownCard {
  readonly #inTurn = pLimit(1);
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: Link,
    private card: Card,
    private readonly notice: (message: string) => void,
  ) {}

  async show(): Promise<void> {
    await this.#write();
    this.#timer = setInterval(() => {
      if (this.#inTurn.pendingCount === 0) void this.#try(() => this.#write());
    }, this.card.renewMs);
  }

  drain(): Promise<void> {
    return this.#try(async () => {
      const before = this.#key();
      this.card = { ...this.card, draining: true };
      await this.#write();
      if (before !== this.#key()) await this.link.store.remove(before);
    });
  }

  withdraw(): Promise<void> {
    clearInterval(this.#timer);
    return this.#try(() => this.link.store.remove(this.#key()));
  }

  #key(): string {
    return `${cardsFolder(this.link)}/${this.card.name}${this.card.draining ? ".draining" : ""}`;
  }

  #write(): Promise<void> {
    return putJson(this.link.store, this.#key(), this.card);
  }

  #try(work: () => Promise<void>): Promise<void> {
    return this.#inTurn(work).catch((error: unknown) => this.notice(messageOf(error)));
  }
}
