import { Readable } from "node:stream";
import { RUN_LABEL } from "../../shared/index.js";
import type { Call, Engine } from "../engine/engine.js";
import { progressEvents } from "./progress.js";

const TASK = "import an image";

/** Makes an image of a tar's files. With a run, it is temporary. */
export async function importImage(
  engine: Engine,
  name: string,
  tar: Readable,
  run?: { runId: string; signal: AbortSignal },
): Promise<void> {
  const label = run && { changes: `LABEL ${RUN_LABEL}=${run.runId}` };
  const send = async ({ abortSignal, tracked }: Call): Promise<void> => {
    const options = { repo: name, ...label, abortSignal };
    const reply = await engine.docker.importImage(Readable.from(tracked(tar)), options);
    await Readable.from(progressEvents(TASK, tracked(reply))).toArray();
  };
  await engine.call(TASK, send, { signal: run?.signal });
}
