import type { Image, Sandbox, SideService } from "@benchgate/registry";
import {
  getOrAdd,
  someOf,
  taskError,
  type BenchgateError,
  type ComposeService,
  type Note,
  type ServiceHealthcheck,
} from "@benchgate/task";
import type { Composition } from "../../build/composition.js";
import { withDeadline } from "../../calls/deadline.js";
import { launchProgram } from "./entrypoint.js";
import type { TrialGroup } from "./group.js";
import { awaitHealthy, RunningService } from "./running-service.js";

interface ServicesPlan {
  composition: Composition | null;
  group: TrialGroup | null;
  /** By service, with `main`. */
  images: ReadonlyMap<string, Image>;
  /** What `main` runs from its start. */
  program: readonly string[] | null;
  timeoutSec: number;
  /** For the side services' output. */
  logsDir: string;
  signal: AbortSignal;
  warn: (...notes: readonly Note[]) => void;
}

/** What runs beside a sandbox's commands: its entrypoint and its side services, each started once what it needs is ready. */
export class TrialServices {
  readonly #starts = new Map<string, Promise<RunningService>>();
  readonly #sides = new Map<string, RunningService>();
  readonly #awaited = new Set<string>();
  #main: { launched: Promise<void>; healthy: Promise<void> } | undefined;
  #closing: Promise<void> | undefined;

  constructor(private readonly plan: ServicesPlan) {}

  /** Starts what `main` depends on. */
  async beforeMain(): Promise<void> {
    const main = this.plan.composition?.main;
    if (main) await this.#awaitAll((signal) => this.#dependencies(main, signal));
  }

  /** Starts the rest, and waits for all. The sandbox has its network by now. */
  async afterMain(sandbox: Sandbox): Promise<void> {
    const { composition, program } = this.plan;
    if (!composition && !program) return;
    await this.#awaitAll((signal) => {
      const launched = this.#launch(sandbox, signal);
      this.#main = { launched, healthy: launched.then(() => this.#mainHealthy(sandbox, signal)) };
      const sides = (composition?.sides ?? []).map(async (service) => {
        const side = await this.#start(service, signal);
        await this.#waiting(service.name, side.ready(signal));
      });
      return [this.#main.healthy, ...sides];
    });
    const failure = await this.failure();
    if (failure) throw failure;
  }

  /** The error of a side service that has ended badly, if one has. */
  async failure(): Promise<BenchgateError | null> {
    const failures = await Promise.all([...this.#sides.values()].map((side) => side.failure()));
    return failures.find((failure) => failure !== null) ?? null;
  }

  side(name: string): SideService {
    const side = this.#sides.get(name);
    if (!side) throw taskError("task-invalid", `No service ${name} runs. Mend service in task.toml.`);
    return side.service;
  }

  /** Saves the side services' output, and removes them with `main`. */
  close(): Promise<void> {
    const { group, logsDir, signal } = this.plan;
    const close = async (): Promise<void> => {
      await Promise.allSettled(this.#starts.values());
      const saves = signal.aborted ? [] : [...this.#sides.values()].map((side) => side.saveOutput(logsDir));
      await Promise.allSettled(saves);
      await group?.dispose();
      await Promise.all(saves);
    };
    return (this.#closing ??= close());
  }

  /** Awaits all the work within the time limit. The first failure ends the other waits. */
  #awaitAll(work: (signal: AbortSignal) => Promise<unknown>[]): Promise<void> {
    const { timeoutSec: seconds, signal: outer } = this.plan;
    const reason = new Error("The services' time is up.");
    return withDeadline({ seconds, reason, signal: outer }, async (limited) => {
      const failed = new AbortController();
      const signal = AbortSignal.any([limited, failed.signal]);
      let late: string[] = [];
      signal.addEventListener("abort", () => (late = [...this.#awaited]));
      await Promise.all(work(signal).map((each) => each.catch((error: unknown) => failed.abort(error))));
      if (!signal.aborted) return;
      if (signal.reason !== reason) throw signal.reason;
      const message = `These services were not ready in ${seconds} s: ${someOf(late) || "main"}. Mend them, or raise [environment].build_timeout_sec.`;
      throw taskError("service-failed", message);
    });
  }

  async #waiting(name: string, work: Promise<void>): Promise<void> {
    this.#awaited.add(name);
    await work;
    this.#awaited.delete(name);
  }

  #start(service: ComposeService, signal: AbortSignal): Promise<RunningService> {
    const { group, images, composition, warn } = this.plan;
    const { name } = service;
    return getOrAdd(this.#starts, name, async () => {
      await Promise.all(this.#dependencies(service, signal));
      const image = images.get(name);
      if (!group || !image || !composition) throw new Error(`The service ${name} is not in the plan.`);
      const started = await group.startSide(service, image, signal);
      warn(...image.warnings, ...started.warnings);
      const side = new RunningService(service, composition.file, started, this.#checkOf(service));
      this.#sides.set(name, side);
      return side;
    });
  }

  #dependencies({ dependsOn }: ComposeService, signal: AbortSignal): Promise<void>[] {
    return dependsOn.map(async ({ service: name, condition }) => {
      const other = this.plan.composition?.sides.find((side) => side.name === name);
      if (!other) return condition === "service_started" ? this.#main?.launched : this.#main?.healthy;
      const side = await this.#start(other, signal);
      if (condition === "service_healthy") await this.#waiting(name, side.healthy(signal));
      if (condition === "service_completed_successfully") await this.#waiting(name, side.completed(signal));
    });
  }

  /** The sandbox outlives its program, so an image's own, such as `python`, may fail without harm. */
  async #launch(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
    const { program, composition, warn } = this.plan;
    const ending = program && (await launchProgram(sandbox, program, signal));
    if (!ending) return;
    if (composition && (composition.main.entrypoint ?? composition.main.command))
      throw taskError(
        "service-failed",
        `The command of main (${composition.file}:${composition.main.line}) failed: ${ending}`,
      );
    warn({
      kind: "entrypoint-failed",
      message: `The trial went on without the image's ENTRYPOINT: ${ending}`,
    });
  }

  async #mainHealthy(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
    const { composition } = this.plan;
    const check = composition && this.#checkOf(composition.main);
    const why = check && (await awaitHealthy(sandbox, check, signal));
    if (composition && why)
      throw taskError(
        "service-failed",
        `The service main (${composition.file}:${composition.main.line}) ${why}. Mend it, or its settings there.`,
      );
  }

  #checkOf({ name, healthcheck }: ComposeService): ServiceHealthcheck | null {
    const check = { command: [], ...this.plan.images.get(name)?.healthcheck, ...healthcheck };
    return check.command.length > 0 ? check : null;
  }
}
