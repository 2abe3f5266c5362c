import { homedir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import type { Services } from "@benchgate/registry";
import { infrastructureError, toFailure, type Diagnosis, type EventListener } from "@benchgate/task";
import { sentConfigOf } from "../calls.js";
import type { Reply, Request } from "../protocol.js";
import { filesUnder, tarOf } from "../ssh/archive.js";
import { MARK } from "../ssh/scripts.js";
import { withAdvice } from "./advice.js";
import { runDetached, type ServerCommands } from "./detached.js";
import { completeEnvironment, readEnvironmentFile } from "./environment.js";
import { DETACHED, follow } from "./follow.js";
import { checkedId } from "./gate-folder.js";

/** Answers the request on standard input. */
export async function serveRemote(
  interrupted: AbortSignal,
  open: (env: Services["env"]) => Promise<ServerCommands>,
): Promise<void> {
  const request = (await json(process.stdin)) as Request & { heartbeatMs: number };
  // In the process's own variables too, since that is where Node looks for a program to start.
  const env = Object.assign(process.env, completeEnvironment(process.env, await readEnvironmentFile()));
  const cwd = homedir();
  process.chdir(cwd);
  const commands = await open(env);
  const call = request.type === "gate" ? request.start : request.type === "doctor" ? request.call : undefined;
  if (call) call.options.repo = call.options.repo?.trim().replace(/^(~|\$HOME)(?=\/|$)/, () => cwd);
  if (process.argv[2] === DETACHED && request.type === "gate" && request.start)
    return runDetached(commands, request.id, request.start, interrupted);

  const gone = new AbortController();
  process.stdout.on("error", () => gone.abort(infrastructureError("interrupted", "The client has gone.")));
  setInterval(() => void send({ type: "alive" }), request.heartbeatMs);
  try {
    await answer(request, commands, AbortSignal.any([interrupted, gone.signal]));
  } catch (error) {
    // The gate outlives a follower that is told to end, so to the client that is a dropped connection.
    if (interrupted.aborted) process.exit(255);
    await send({ type: "failure", failure: toFailure(error) });
  }
}

async function answer(request: Request, commands: ServerCommands, signal: AbortSignal): Promise<void> {
  switch (request.type) {
    case "gate":
      return follow(request, commands.services, send, signal);
    case "fetch": {
      const folder = join(commands.services.home, "runs", checkedId(request.runId));
      await pipeline(tarOf(filesUnder(folder, "")), createGzip(), async (pieces: AsyncIterable<Buffer>) => {
        for await (const piece of pieces) {
          signal.throwIfAborted();
          await send({ type: "piece", base64: piece.toString("base64") });
        }
      });
      return send({ type: "fetched" });
    }
    case "doctor": {
      const { call } = request;
      const { env } = commands.services;
      const onEvent: EventListener = (event) => void send({ type: "event", event });
      const output = await commands.doctor({ ...call.options, signal, onEvent }, await sentConfigOf(call));
      const file = await readEnvironmentFile();
      const diagnoses: Diagnosis[] = [
        { subject: "node", status: "ok", message: `${process.version}, at ${process.execPath}.` },
        { subject: "PATH", status: "ok", message: env.PATH ?? "" },
        ...output.diagnoses.map((diagnosis) => withAdvice(diagnosis, env, file)),
      ];
      return send({ type: "diagnoses", diagnoses });
    }
  }
}

function send(reply: Reply): Promise<void> {
  // Newer versions of readline end a line at these two as well.
  const line = JSON.stringify(reply).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
  return new Promise((sent) => process.stdout.write(`${MARK}${line}\n`, () => sent()));
}
