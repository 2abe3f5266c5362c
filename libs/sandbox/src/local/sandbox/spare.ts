import type { SandboxSpec } from "@benchgate/registry";
import { isSnapshot } from "../images/recipe.js";
import type { LocalSandbox } from "./sandbox.js";

interface Latest {
  key: string;
  spare?: Promise<LocalSandbox | null>;
}

/**
 * Starting is a third of a short trial. Once a run asks twice in a row for the same kind of sandbox, the next
 * one starts while that trial runs. A run has at most one spare, and nothing has run in it.
 */
export class Spares {
  readonly #byRun = new Map<string, Latest>();
  readonly #leaving = new Set<Promise<void>>();

  constructor(private readonly start: (spec: SandboxSpec) => Promise<LocalSandbox>) {}

  async take(spec: SandboxSpec): Promise<LocalSandbox> {
    // A mount may be one trial's own, and a snapshot must go when it is removed.
    if (spec.mounts.length > 0 || isSnapshot(spec.image.id)) return this.start(spec);
    spec.signal.throwIfAborted();
    const key = JSON.stringify({ ...spec, signal: null });
    const before = this.#byRun.get(spec.runId);
    const latest: Latest = { key };
    this.#byRun.set(spec.runId, latest);
    if (before?.key !== key) {
      this.#discard(before);
      return this.start(spec);
    }
    const spare = await before.spare;
    if (spare && !spare.isAlive) this.#discard(before);
    const sandbox = spare?.isAlive ? spare : await this.start(spec);
    const stillWanted = (): boolean => this.#byRun.get(spec.runId) === latest;
    // The caller's first command goes ahead of it.
    setImmediate(() => {
      if (stillWanted()) latest.spare = this.start(spec).catch(() => null);
    });
    return sandbox;
  }

  /** Resolves once no spare of that run is starting or there. */
  async drop(runId: string): Promise<void> {
    this.#discard(this.#byRun.get(runId));
    this.#byRun.delete(runId);
    await Promise.all(this.#leaving);
  }

  /** A spare that cannot be removed now is removed with its run. */
  #discard(latest: Latest | undefined): void {
    if (!latest?.spare) return;
    const leaving = latest.spare.then((spare) => spare?.dispose()).catch(() => undefined);
    this.#leaving.add(leaving);
    void leaving.then(() => this.#leaving.delete(leaving));
  }
}
