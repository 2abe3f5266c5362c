import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Benchmark, Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import {
  codeOf,
  isBenchgateError,
  messageOf,
  SCHEMA_VERSION,
  sha256,
  someOf,
  taskError,
  toFailure,
  usageError,
  type ConvertOutput,
} from "@benchgate/task";
import pLimit from "p-limit";
import { select, taskNames, type Selection } from "./names.js";
import { writeTask } from "./write-task.js";

const AT_ONCE = 8;
const LOCK_TIMEOUT_SEC = 3600;

type Converted = ConvertOutput["tasks"][number];

/** A benchmark as an adapter opened it. */
export class Conversion {
  readonly #names: Map<string, string>;

  constructor(
    readonly adapter: string,
    readonly benchmark: Benchmark,
    private readonly services: Services,
    private readonly control: CallControl,
  ) {
    const seen = new Set<string>();
    const repeated = benchmark.instances.filter((id) => seen.has(id) || !seen.add(id));
    if (repeated.length > 0) {
      const message = `${adapter} lists these instances more than once: ${someOf([...new Set(repeated)])}. Give each an id of its own in the source.`;
      throw usageError("bad-source", message);
    }
    this.#names = taskNames(benchmark.instances);
  }

  /** Globs match an instance's id or its task's name. */
  select(selection: Selection): string[] {
    return select([...this.#names.keys()], (id) => [id, this.nameOf(id)], selection);
  }

  nameOf(instance: string): string {
    const name = this.#names.get(instance);
    if (name !== undefined) return name;
    throw usageError(
      "unknown-instance",
      `${this.adapter} has no instance ${JSON.stringify(instance)}. List them with: convert ${this.adapter} --list`,
    );
  }

  list(instances: readonly string[]): ConvertOutput {
    const listed = { path: null, status: "listed", error: null } as const;
    return this.#output(instances.map((instance) => ({ instance, name: this.nameOf(instance), ...listed })));
  }

  /** An instance that fails is reported, and the rest are written. */
  async write(instances: readonly string[], dir: string, force = false): Promise<ConvertOutput> {
    const { signal, onEvent } = this.control;
    await mkdir(dir, { recursive: true }).catch((error: unknown) => {
      const message = `Cannot make the folder ${dir} (${messageOf(error)}). Choose another with -o.`;
      throw usageError("bad-path", message);
    });
    const lock = await this.services.locks.acquire({
      path: join(this.services.home, "locks", `convert-${sha256(dir).slice(0, 16)}.lock`),
      purpose: `conversion of ${this.adapter}`,
      timeoutSec: LOCK_TIMEOUT_SEC,
      signal,
      onWait: (holder) => onEvent({ type: "notice", message: `Waiting to write to ${dir}: ${holder}` }),
    });
    const written = pLimit(AT_ONCE).map(instances, (instance) => this.#writeOne(instance, dir, force));
    return this.#output(await written.finally(() => lock.release()));
  }

  async #writeOne(instance: string, dir: string, force: boolean): Promise<Converted> {
    const name = this.nameOf(instance);
    const task = { instance, name, path: join(dir, name) };
    try {
      this.control.signal.throwIfAborted();
      const files = await this.benchmark.convert(instance).catch((error: unknown) => {
        if (isBenchgateError(error) || codeOf(error) === "ENOSPC") throw error;
        throw taskError("bad-instance", `${instance} cannot be converted: ${messageOf(error)}`, error);
      });
      const origin = { adapter: this.adapter, version: this.benchmark.version, instance };
      return { ...task, status: await writeTask(task.path, files, origin, force), error: null };
    } catch (error) {
      return { ...task, status: "error", error: toFailure(error) };
    }
  }

  #output(tasks: Converted[]): ConvertOutput {
    return { schemaVersion: SCHEMA_VERSION, adapter: this.adapter, version: this.benchmark.version, tasks };
  }
}
