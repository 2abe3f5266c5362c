import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "@benchgate/registry";
import { infrastructureError, tailOfFile, writeJsonAtomic } from "@benchgate/task";
import type { GateRequest, LogLine, Reply } from "../protocol.js";
import { gateFolder, type GateFolder } from "./gate-folder.js";

const POLL_MS = 100;
/** Trying the gate's lock starts a process, so it is done less often than reading the log. */
const POLLS_PER_LOCK_TRY = 10;

/** The argument that makes `remote.js` run a gate, and not follow one. */
export const DETACHED = "detached";

/** Starts the gate unless it has started, and sends its log from the client's offset to the end. */
export async function follow(
  request: GateRequest,
  { home, locks }: Services,
  send: (reply: Reply) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const folder = gateFolder(home, request.id);
  await mkdir(folder.path, { recursive: true, mode: 0o700 });
  if (request.stop) await writeJsonAtomic(folder.stop, request.stop);
  if (request.start && !existsSync(folder.log)) await startDetached(request, folder);
  if (!existsSync(folder.log)) {
    if (request.stop) return send({ type: "failure", failure: request.stop });
    throw await died(folder);
  }

  let { offset } = request;
  for (let polls = 1; ; polls++) {
    signal.throwIfAborted();
    // The lock is tried before the log is read, so that the last lines of a gate that has just ended are not missed.
    const free = polls % POLLS_PER_LOCK_TRY === 0 ? await locks.tryAcquire(folder.lock, "a follower") : null;
    await free?.release();
    for (const line of await linesFrom(folder.log, offset)) {
      const logged = JSON.parse(line) as LogLine;
      offset += Buffer.byteLength(line) + 1;
      await send({ ...logged, offset });
      if (logged.type === "result" || logged.type === "failure") return;
    }
    if (free) throw await died(folder);
    await sleep(POLL_MS);
  }
}

/** The request goes through a pipe, because it may hold a token. */
async function startDetached(request: GateRequest, folder: GateFolder): Promise<void> {
  const output = openSync(folder.output, "a");
  const child = spawn(process.execPath, [process.argv[1] ?? "", DETACHED], {
    detached: true,
    stdio: ["pipe", output, output],
  });
  closeSync(output);
  const state = { running: true };
  for (const ending of ["error", "exit"]) child.on(ending, () => (state.running = false));
  child.stdin?.on("error", () => undefined).end(JSON.stringify(request));
  while (state.running && !existsSync(folder.log)) await sleep(POLL_MS);
}

/** Whole lines only: the gate may be in the middle of writing one. */
async function linesFrom(path: string, start: number): Promise<string[]> {
  const bytes = await buffer((await open(path)).createReadStream({ start }));
  return bytes.toString().split("\n").slice(0, -1);
}

async function died(folder: GateFolder): Promise<Error> {
  const printed = await tailOfFile(folder.output);
  return infrastructureError(
    "run-died",
    "The gate's process on the server ended without a result. It may have been killed, for memory or by a restart. " +
      `Run the gate again, which also removes what this one left.${printed && ` It printed:\n${printed}`}`,
  );
}
