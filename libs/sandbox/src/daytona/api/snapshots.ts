import { randomBytes } from "node:crypto";
import { infrastructureError, sha256 } from "@benchgate/task";
import type { Daytona, Sandbox } from "@daytona/sdk";
import { type Api, pause, unlessMissing } from "./api.js";

type Snapshot = Awaited<ReturnType<Daytona["snapshot"]["get"]>>;

const NAME = /^benchgate-snapshot-[0-9a-f]{16}-[0-9a-f]{12}$/;
const ABANDONED_MS = 48 * 3600 * 1000;
const PAGE_SIZE = 100;
/** How often a snapshot may be missing after its sandbox is done with it. */
const MISSES = 3;

/** Snapshots have no labels, so the name tells the run. */
function prefixOf(runId: string): string {
  return `benchgate-snapshot-${sha256(runId).slice(0, 16)}-`;
}

export const isSnapshot = (id: string): boolean => NAME.test(id);

/** Gives the snapshot's name. */
export async function takeSnapshot(api: Api, sandbox: Sandbox, runId: string): Promise<string> {
  const name = `${prefixOf(runId)}${randomBytes(6).toString("hex")}`;
  const find = (): Promise<Snapshot | null> => unlessMissing(api.client.snapshot.get(name));
  const isUnderWay = async (): Promise<boolean> => {
    await sandbox.refreshData();
    return sandbox.state === "snapshotting";
  };
  const hasBegun = async (): Promise<boolean> => (await isUnderWay()) || (await find()) !== null;
  let asked = false;
  await api.call("take a snapshot", async () => {
    if (asked && (await hasBegun())) return;
    asked = true;
    await sandbox.createSnapshot(name, api.timeouts.requestMs / 1000).catch(async (error: unknown) => {
      if (!(await hasBegun())) throw error;
    });
  });

  // The SDK reports success also where Daytona gave up and put the sandbox back as it was.
  let misses = 0;
  return api.until("take a snapshot", async () => {
    if (sandbox.state === "snapshotting" && (await isUnderWay())) return undefined;
    const snapshot = await find();
    if (snapshot?.state === "active") return name;
    const failed = snapshot ? ["error", "build_failed"].includes(snapshot.state) : ++misses >= MISSES;
    if (!failed) return pause(api.timeouts.backoffMs).then(() => undefined);
    const reason = snapshot?.errorReason ?? sandbox.errorReason ?? "it gave no reason";
    throw infrastructureError("snapshot-failed", `Daytona made no snapshot: ${reason}. Run again.`);
  });
}

export async function removeSnapshot(api: Api, snapshot: Snapshot | string): Promise<void> {
  await api.call("remove a snapshot", () => unlessMissing(api.client.snapshot.delete(snapshot)));
}

export function removeSnapshotsOf(api: Api, runId: string): Promise<void> {
  return removeWhere(api, ({ name }) => name.startsWith(prefixOf(runId)));
}

/** Daytona lets no snapshot expire, and the machine of a killed run may never run again. */
export function removeAbandonedSnapshots(api: Api): Promise<void> {
  return removeWhere(
    api,
    ({ lastUsedAt, createdAt }) => Date.now() - new Date(lastUsedAt ?? createdAt).getTime() > ABANDONED_MS,
  );
}

async function removeWhere(api: Api, matches: (snapshot: Snapshot) => boolean): Promise<void> {
  // Every page is read first, as a removal shifts the later ones.
  const all: Snapshot[] = [];
  for (let page = 1, pages = 1; page <= pages; page += 1) {
    const listed = await api.call("list snapshots", () =>
      api.client.snapshot.list({ page, limit: PAGE_SIZE }),
    );
    all.push(...listed.items);
    pages = listed.totalPages;
  }
  for (const snapshot of all) {
    if (isSnapshot(snapshot.name) && snapshot.state !== "removing" && matches(snapshot))
      await removeSnapshot(api, snapshot);
  }
}
