import { sandboxPaths, type Sandbox, type Upload } from "@benchgate/registry";
import { isBenchgateError } from "@benchgate/task";

/** An upload with targets under `/logs`, where an agent may have put something else in the place of a folder. */
export async function uploadToLogs(
  sandbox: Sandbox,
  items: readonly Upload[],
  signal?: AbortSignal,
): Promise<void> {
  try {
    await sandbox.upload(items, signal);
  } catch (error) {
    if (!isBenchgateError(error) || error.kind !== "upload-blocked") throw error;
    // A folder merges with a folder, and takes the place of anything else.
    const { logs, agentLogs } = sandboxPaths;
    const folders = [logs, agentLogs].map((target): Upload => ({ kind: "folder", target, mode: 0o777 }));
    await sandbox.upload([...folders, ...items], signal);
  }
}
