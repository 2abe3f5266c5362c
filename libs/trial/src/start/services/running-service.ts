import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SideService } from "@benchgate/registry";
import {
  infrastructureError,
  tailOf,
  taskError,
  type BenchgateError,
  type ServiceHealthcheck,
} from "@benchgate/task";
import { awaitHealthy } from "./health.js";

const KILLED = 137;
const POLL_MS = 250;
/** What a service without a health check gets to start listening, or to crash. */
const GRACE_MS = 1000;

/** A side service that has been started. Its own failures are the task's errors. */
export class RunningService {
  readonly #startedAt = performance.now();
  #healthy: Promise<void> | undefined;

  constructor(
    readonly name: string,
    /** As `file:line`. */
    private readonly where: string,
    readonly service: SideService,
    private readonly check: ServiceHealthcheck | null,
    private readonly hasMemoryLimit: boolean,
  ) {}

  healthy(signal: AbortSignal): Promise<void> {
    return (this.#healthy ??= this.#awaitHealth(signal));
  }

  async completed(signal: AbortSignal): Promise<void> {
    const code = await this.#ended(signal);
    if (code !== 0) throw await this.#failure(`exited with ${code}`);
  }

  /** Waits for its health check, or for a moment if it has none. A service that has exited with 0 is ready. */
  async ready(signal: AbortSignal): Promise<void> {
    if (this.check && (await this.service.exitCode()) !== 0) return this.healthy(signal);
    await sleep(Math.max(0, this.#startedAt + GRACE_MS - performance.now()), undefined, { signal });
  }

  /** Null unless it has ended badly. */
  async failure(): Promise<BenchgateError | null> {
    const code = await this.service.exitCode();
    // Nothing in a container can send its first process SIGKILL.
    if (code === KILLED && !this.hasMemoryLimit)
      return infrastructureError(
        "sandbox-gone",
        `The service ${this.name} was killed from outside. Run again.`,
      );
    return code === null || code === 0 ? null : this.#failure(`exited with ${code}`);
  }

  async saveOutput(folder: string): Promise<void> {
    const { text, truncated } = await this.service.output();
    await mkdir(folder, { recursive: true });
    await writeFile(
      join(folder, `${this.name}.log`),
      `${truncated ? "[benchgate: earlier output is left out]\n" : ""}${text}`,
    );
  }

  async #awaitHealth(outer: AbortSignal): Promise<void> {
    if (!this.check) throw await this.#failure("has no health check, and another waits for it to be healthy");
    const done = new AbortController();
    const signal = AbortSignal.any([outer, done.signal]);
    const ending = this.#ended(signal, 4 * POLL_MS).then(
      (code) => `exited with ${code} before it was healthy`,
    );
    const health = awaitHealthy(this.service, this.check, signal);
    const why = await Promise.race([ending, health]).finally(() => done.abort());
    if (why !== null) throw (await this.failure()) ?? (await this.#failure(why));
  }

  async #ended(signal: AbortSignal, pollMs = POLL_MS): Promise<number> {
    for (;;) {
      await sleep(pollMs, undefined, { signal });
      const code = await this.service.exitCode();
      if (code !== null) return code;
    }
  }

  async #failure(what: string): Promise<BenchgateError> {
    const { text } = await this.service.output();
    const message = `The service ${this.name} (${this.where}) ${what}. Mend it, or its settings there.`;
    return taskError("service-failed", `${message}\n${tailOf(text)}`.trimEnd());
  }
}
