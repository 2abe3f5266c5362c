import { randomBytes } from "node:crypto";
import { isBenchgateError, messageOf } from "@benchgate/task";
import { plainSpec } from "../../shared/index.js";
import { diagnose } from "../host/diagnose.js";
import { unavailable } from "../host/host.js";
import { hostImage } from "../images/bases.js";
import { runFolder } from "../images/store.js";
import { type Runtime, LocalSandbox } from "./sandbox.js";

/** Making a folder of a lower layer anew needs extended attributes, which an overlay mounts without. */
const COMMAND = ["sh", "-c", "rmdir /srv && mkdir /srv || { echo overlay >&2; exit 1; }"];

/** Starts a real sandbox and runs a command in it. */
export async function probe(runtime: Runtime): Promise<void> {
  const { store } = runtime;
  const runId = `probe-${randomBytes(6).toString("hex")}`;
  const run = { runId, signal: new AbortController().signal, network: false };
  let sandbox: LocalSandbox | undefined;
  try {
    const image = await hostImage(store, "probe", run);
    sandbox = await LocalSandbox.start(runtime, plainSpec(image.id, run));
    const { exitCode, stderr } = await sandbox.exec({ command: COMMAND, timeoutSec: 60 });
    if (exitCode !== 0) throw new Error(stderr);
  } catch (error) {
    if (isBenchgateError(error) && error.kind === "sandbox-unavailable") throw error;
    if (error instanceof Error && "path" in error && String(error.path).startsWith(store.home)) {
      throw unavailable(`${error.message}. Set BENCHGATE_HOME to a folder that you can write to.`, error);
    }
    throw unavailable(diagnose(messageOf(error), store.home, store.host.isRoot), error);
  } finally {
    await sandbox?.dispose();
    await store.remove(runFolder(runId));
  }
}
