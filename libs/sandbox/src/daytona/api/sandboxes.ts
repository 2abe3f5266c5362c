import { randomBytes } from "node:crypto";
import { infrastructureError } from "@benchgate/task";
import type { CreateSandboxFromImageParams, Sandbox } from "@daytona/sdk";
import { orUndo, RUN_LABEL, unless } from "../../shared/index.js";
import { type Api, unlessMissing } from "./api.js";
import { statusOf } from "./errors.js";

export type Origin = Pick<CreateSandboxFromImageParams, "image" | "resources"> | { snapshot: string };

export interface SandboxRequest {
  runId: string;
  origin: Origin;
  offline: boolean;
  signal: AbortSignal;
  onLog?: (text: string) => void;
  /** Makes the error for an image that Daytona could not build. */
  buildFailed?: (reason: string) => Error;
}

/** A sandbox of which Daytona hears nothing for this long is stopped and, being ephemeral, deleted. */
const IDLE_MINUTES = 10;
const SNAPSHOT_GONE = /Snapshot \S+ (not found|is (removing|inactive))/;
const ENDED = ["destroyed", "destroying"];
const FAILED = ["error", "build_failed", "stopped", "stopping", ...ENDED];

/** Resolves once the sandbox runs. A sandbox that fails to start is removed. */
export async function createSandbox(api: Api, wanted: SandboxRequest): Promise<Sandbox> {
  const { runId, origin, offline, signal, onLog } = wanted;
  // The name finds the sandbox if the answer is lost, so that no retry makes a second one.
  const name = `benchgate-${randomBytes(12).toString("hex")}`;
  const params = {
    ...origin,
    name,
    labels: { [RUN_LABEL]: runId },
    ephemeral: true,
    autoStopInterval: IDLE_MINUTES,
    networkBlockAll: offline,
  };
  // The SDK trims the end of each piece of the log.
  const log = (text: string): void => {
    if (!signal.aborted) onLog?.(`${text}\n`);
  };
  const options = { timeout: api.timeouts.requestMs / 1000, onSnapshotCreateLogs: onLog && log };
  const find = (): Promise<Sandbox | null> => unlessMissing(api.client.get(name));
  let asked = false;
  async function ask(): Promise<Sandbox> {
    const earlier = asked ? await find() : null;
    asked = true;
    const sandbox = earlier ?? (await api.client.create(params, options).catch(recover));
    // The caller has given up on this sandbox, and could not delete it before it existed.
    if (signal.aborted) await sandbox.delete();
    return sandbox;
  }
  async function recover(error: unknown): Promise<Sandbox> {
    const made = await find().catch(() => null);
    if (made) return made;
    if (!("snapshot" in origin) || !SNAPSHOT_GONE.test(String(error))) throw error;
    const message = `The snapshot ${origin.snapshot} was removed from Daytona. Run again.`;
    throw infrastructureError("image-gone", message, error);
  }

  const sandbox = await api.call("start a sandbox", ask, signal);
  await orUndo(untilStarted(api, sandbox, wanted), () => sandbox.delete());
  return sandbox;
}

async function untilStarted(api: Api, sandbox: Sandbox, wanted: SandboxRequest): Promise<void> {
  const settled = (): boolean => sandbox.state === "started" || FAILED.includes(sandbox.state ?? "");
  const look = async (): Promise<true | undefined> => {
    if (!settled()) await sandbox.refreshData();
    return settled() || undefined;
  };
  await api.until("start a sandbox", look, wanted.signal);
  if (sandbox.state === "started") return;
  const reason = sandbox.errorReason ?? "it gave no reason";
  if (sandbox.state === "build_failed" && wanted.buildFailed) throw wanted.buildFailed(reason);
  const message = `Daytona could not start a sandbox (${sandbox.state ?? ""}): ${reason}. Run again.`;
  throw infrastructureError("daytona-failed", message);
}

export async function removeSandbox(api: Api, sandbox: Sandbox): Promise<void> {
  await api.call("remove a sandbox", () => unlessMissing(sandbox.delete()));
}

export async function removeSandboxesOf(api: Api, runId: string): Promise<void> {
  const listed = await api.call("list a run's sandboxes", async () => {
    const all: Sandbox[] = [];
    for await (const sandbox of api.client.list({ labels: { [RUN_LABEL]: runId } })) all.push(sandbox);
    return all;
  });
  for (const sandbox of listed) {
    if (sandbox.labels[RUN_LABEL] !== runId || ENDED.includes(sandbox.state ?? "")) continue;
    const building = ["pending_build", "building_snapshot", "pulling_snapshot"].includes(sandbox.state ?? "");
    // Daytona cannot stop a build, which may take an hour. The sandbox then starts, idles and expires.
    const mayStay = (error: unknown): boolean => building && statusOf(error) === 409;
    await api.call("remove a sandbox", () => unless(unlessMissing(sandbox.delete()), mayStay));
  }
}
