import { type BenchgateError, infrastructureError, isBenchgateError, taskError } from "@benchgate/task";
import type Docker from "dockerode";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";

export const UNKNOWN_USER = /unable to find (user|group)|no matching entries in (passwd|group)/i;

export function unknownUser(user: string): BenchgateError {
  const fix = "Add it in the Dockerfile, or name another.";
  return taskError("unknown-user", `The image has no user or group "${user}". ${fix}`);
}

export function sandboxGone(how: string): BenchgateError {
  return infrastructureError("sandbox-gone", `The sandbox is gone: ${how}. Run again.`);
}

function sandboxWrecked(how: string, fix: string): BenchgateError {
  return taskError("sandbox-wrecked", `The sandbox has ended: ${how}. ${fix}`);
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

  /** Rejects unless it is running: with `sandbox-wrecked` if what ran in it ended it, else with `sandbox-gone`. */
  async inspect(): Promise<Docker.ContainerInspectInfo> {
    const info = await this.state();
    const { Running, OOMKilled, Status, ExitCode } = info.State;
    if (Running) return info;
    if (OOMKilled && info.HostConfig.Memory)
      throw sandboxWrecked(
        "it was killed for memory",
        "If the task needs more, raise memory_mb in task.toml.",
      );
    if (endedByItself(ExitCode))
      throw sandboxWrecked(`its first process exited with ${ExitCode}`, "Look for a flood of processes.");
    throw sandboxGone(OOMKilled ? "it was killed for memory" : `the engine reports it as ${Status}`);
  }

  /** Rejects with `sandbox-gone` if it was removed. */
  async state(): Promise<Docker.ContainerInspectInfo> {
    try {
      return await this.engine.call("inspect a sandbox", ({ abortSignal }) =>
        this.api.inspect({ abortSignal }),
      );
    } catch (error) {
      const removed =
        error instanceof Refusal &&
        (error.status === 404 || /no such container|been removed/i.test(error.said));
      throw removed ? sandboxGone("it was removed") : error;
    }
  }

  /** Engines have many ways to say that a container is gone, so after any refusal we look. */
  async diagnose(error: unknown): Promise<unknown> {
    if (!(error instanceof Refusal)) return error;
    return this.inspect().then(
      () => error,
      (found: unknown) =>
        isBenchgateError(found) && /^sandbox-(gone|wrecked)$/.test(found.kind) ? found : error,
    );
  }
}
