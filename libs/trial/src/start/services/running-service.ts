import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SideService } from "@benchgate/registry";
import {
  infrastructureError,
  LONGEST_TIMER_MS,
  tailOf,
  taskError,
  type BenchgateError,
  type ComposeService,
  type ServiceHealthcheck,
} from "@benchgate/task";

const KILLED = 137;
const POLL_MS = 250;
/** What a service without a health check gets to start listening, or to crash. */
const GRACE_MS = 1000;
/** BusyBox's wget knows no `no_proxy`, and would ask the proxy for the service's own port. */
const DIRECT = { http_proxy: "", HTTP_PROXY: "", https_proxy: "", HTTPS_PROXY: "" };

/** A side service that has been started. Its own failures are the task's errors. */
export class RunningService {
  readonly #startedAt = performance.now();
  #healthy: Promise<void> | undefined;

  constructor(
    private readonly declared: ComposeService,
    /** The Compose file that declares it. */
    private readonly file: string,
    readonly service: SideService,
    private readonly check: ServiceHealthcheck | null,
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
    const { name, limits } = this.declared;
    // Nothing in a container can send its first process SIGKILL.
    if (code === KILLED && limits.memoryMb === null)
      return infrastructureError("sandbox-gone", `The service ${name} was killed from outside. Run again.`);
    return code === null || code === 0 ? null : this.#failure(`exited with ${code}`);
  }

  async saveOutput(folder: string): Promise<void> {
    const { text, truncated } = await this.service.output();
    await mkdir(folder, { recursive: true });
    await writeFile(
      join(folder, `${this.declared.name}.log`),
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
    const { name, line } = this.declared;
    const message = `The service ${name} (${this.file}:${line}) ${what}. Mend it, or its settings there.`;
    return taskError("service-failed", `${message}\n${tailOf(text)}`.trimEnd());
  }
}

/**
 * Runs a check by Docker's schedule, and gives null once it passes, or else why it counts as failed. Asking
 * sooner would be wrong: a database that is still setting itself up passes many checks.
 */
export async function awaitHealthy(
  service: Pick<SideService, "exec">,
  check: ServiceHealthcheck,
  signal: AbortSignal,
): Promise<string | null> {
  const { command, intervalSec = 30, timeoutSec = 30, startPeriodSec = 0, retries = 3 } = check;
  const { startIntervalSec = Math.min(intervalSec, 5) } = check;
  const graceEnds = performance.now() + startPeriodSec * 1000;
  for (let failures = 0; ;) {
    const waitSec = performance.now() < graceEnds ? startIntervalSec : intervalSec;
    await sleep(Math.min(waitSec * 1000, LONGEST_TIMER_MS), undefined, { signal });
    const starting = performance.now() < graceEnds;
    const result = await service.exec({ command, env: DIRECT, timeoutSec, signal });
    if (result.exitCode === 0) return null;
    if (starting || ++failures < retries) continue;
    const ending = result.timedOut ? `ran over ${timeoutSec} s` : `exited with ${String(result.exitCode)}`;
    const said = tailOf(result.stdout + result.stderr).trim();
    return `failed its health check ${failures} times in a row, which last ${ending}${said && ` (${said})`}`;
  }
}
