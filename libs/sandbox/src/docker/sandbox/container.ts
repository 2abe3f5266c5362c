import { type BenchgateError, isBenchgateError, taskError } from "@benchgate/task";
import type Docker from "dockerode";
import { sandboxGone } from "../../shared/index.js";
import type { Engine } from "../engine/engine.js";
import { isRefusal, Refusal } from "../engine/errors.js";
import { removeContainer } from "../engine/remove.js";
import { merged } from "./request.js";

export const UNKNOWN_USER = /unable to find (user|group)|no matching entries in (passwd|group)/i;

function sandboxWrecked(how: string, fix: string): BenchgateError {
  return taskError("sandbox-wrecked", `The sandbox has ended: ${how}. ${fix}`);
}

/** Whether this is how `inspect` rejects for a container that no longer runs. */
export function saysEnded(error: unknown): boolean {
  return isBenchgateError(error) && /^sandbox-(gone|wrecked)$/.test(error.kind);
}

/** An engine reports 137 for a container that was killed from outside, and 0, -1 or 255 for one that it lost. */
function endedByItself(exitCode: number): boolean {
  return exitCode > 0 && exitCode !== 137 && exitCode !== 255;
}

/** A sandbox as the engine knows it. */
export class Container {
  readonly api: Docker.Container;

  constructor(
    readonly engine: Engine,
    readonly id: string,
  ) {
    this.api = engine.docker.getContainer(id);
  }

  /** Neither this nor `start` takes a signal: a request cut short could leave a container that we do not know of. */
  static async create(engine: Engine, ...requests: Docker.ContainerCreateOptions[]): Promise<Container> {
    const { id } = await engine.call("create a sandbox", ({ abortSignal }) => {
      // Without `_query`, dockerode repeats the whole body in the URL.
      const request = { _query: {}, _body: merged(...requests), abortSignal };
      return engine.docker.createContainer(request);
    });
    return new Container(engine, id);
  }

  async start(): Promise<void> {
    await this.engine.call("start a sandbox", ({ abortSignal }) => this.api.start({ abortSignal }));
  }

  remove(): Promise<void> {
    return removeContainer(this.engine, this.id);
  }

  /** Rejects unless it is running: with `sandbox-wrecked` if what ran in it ended it, else with `sandbox-gone`. */
  async inspect(): Promise<Docker.ContainerInspectInfo> {
    const info = await this.state();
    const { Running, OOMKilled, Status, ExitCode } = info.State;
    if (Running) return info;
    const why = OOMKilled ? "it was killed for memory" : `the engine reports it as ${Status}`;
    if (OOMKilled && info.HostConfig.Memory)
      throw sandboxWrecked(why, "If the task needs more, raise memory_mb in task.toml.");
    if (endedByItself(ExitCode))
      throw sandboxWrecked(`its first process exited with ${ExitCode}`, "Look for a flood of processes.");
    throw sandboxGone(why);
  }

  /** Rejects with `sandbox-gone` if it was removed. */
  async state(): Promise<Docker.ContainerInspectInfo> {
    const { engine, api } = this;
    return engine
      .call("inspect a sandbox", ({ abortSignal }) => api.inspect({ abortSignal }))
      .catch((error: unknown) => {
        throw isRefusal(error, /no such container|been removed/i, 404)
          ? sandboxGone("it was removed")
          : error;
      });
  }

  /** Replaces a refusal with why the container has ended, if it has. Engines have many ways to say that. */
  async diagnose(error: unknown): Promise<unknown> {
    if (!(error instanceof Refusal)) return error;
    return this.inspect().then(
      () => error,
      (found: unknown) => (saysEnded(found) ? found : error),
    );
  }
}
