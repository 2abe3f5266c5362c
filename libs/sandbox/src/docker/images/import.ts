import { Readable } from "node:stream";
import type { Engine } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
import { RUN_LABEL } from "../remove.js";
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
  await engine.call(
    TASK,
    async ({ abortSignal, moving }) => {
      const reply = await engine.docker.importImage(Readable.from(moving(tar)), {
        repo: name,
        ...label,
        abortSignal,
      });
      for await (const { error } of progressEvents(moving(reply)))
        if (error !== undefined) throw new Refusal(TASK, error);
    },
    { signal: run?.signal },
  );
}
