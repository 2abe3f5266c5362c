import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Services } from "@benchgate/registry";
import { digestOf, infrastructureError, untilAborted } from "@benchgate/task";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import { type ImageFacts, inspectImage } from "./inspect.js";

/** The request's signal ends the wait long before this. */
const LOCK_TIMEOUT_SEC = 86_400;

/** The images that the engine has. Each that it lacks is made once, whoever asks. */
export class ImageCache {
  private readonly known = new Map<string, ImageFacts>();
  private readonly making = new Map<string, { image: Promise<ImageFacts>; signal: AbortSignal }>();

  constructor(
    private readonly engine: Engine,
    private readonly services: Services,
  ) {}

  /** What an id stands for never changes, so the engine is asked once. */
  async facts(id: string, signal: AbortSignal): Promise<ImageFacts> {
    const facts = this.known.get(id) ?? (await this.find(id, signal));
    if (!facts) throw imageGone(id);
    return facts;
  }

  async find(name: string, signal: AbortSignal): Promise<ImageFacts | null> {
    const facts = await inspectImage(this.engine, name, signal);
    if (facts) this.known.set(facts.id, facts);
    return facts;
  }

  /** Callers that ask at the same time share one result. If the first is aborted, the next makes the image. */
  async findOrMake(name: string, signal: AbortSignal, make: () => Promise<void>): Promise<ImageFacts> {
    for (let other = this.making.get(name); other; other = this.making.get(name)) {
      const { image } = other;
      try {
        return await untilAborted(signal, () => image);
      } catch (error) {
        if (signal.aborted || !other.signal.aborted) throw error;
      }
    }
    const image = this.find(name, signal)
      .then((found) => found ?? this.makeAlone(name, signal, make))
      .finally(() => this.making.delete(name));
    this.making.set(name, { image, signal });
    return image;
  }

  /** The lock keeps other processes from making the same image beside this one. */
  private async makeAlone(name: string, signal: AbortSignal, make: () => Promise<void>): Promise<ImageFacts> {
    const { home, locks } = this.services;
    const path = join(home, "docker", `${digestOf([this.engine.endpoint.address, name])}.lock`);
    const purpose = `image ${name}`;
    const lock = await locks.acquire({ path, purpose, timeoutSec: LOCK_TIMEOUT_SEC, signal });
    try {
      const found = await this.find(name, signal);
      if (found) return found;
      await make();
      const made = await this.find(name, signal);
      if (!made) throw new Refusal(`make ${name}`, "it reported no error, but has no such image");
      return made;
    } finally {
      await rm(path, { force: true }).finally(() => lock.release());
    }
  }
}

export function imageGone(id: string): Error {
  return infrastructureError("image-gone", `The image ${id} was removed from the engine. Run again.`);
}
