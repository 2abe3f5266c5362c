import { Socket } from "node:net";
import { type Duplex, PassThrough } from "node:stream";
import { dial } from "../engine/engine.js";
import { unreachable } from "../engine/errors.js";
import type { Container } from "../sandbox/container.js";
import { FrameReader } from "../sandbox/session.js";
import type { Architecture } from "./program.js";
import { SystemCalls } from "./system-calls.js";

const TASK = "set up the network guard";

/**
 * Lets `work` make system calls in a running container of the guard's image. With `onDetached` the connection stays
 * open afterwards, until the container ends or the engine drops it.
 */
export function inContainer<T>(
  { engine, id }: Container,
  architecture: Architecture,
  work: (calls: SystemCalls) => Promise<T>,
  onDetached?: () => void,
): Promise<T> {
  return engine.call(TASK, async ({ abortSignal }) => {
    // dockerode's own `attach` sends its options as a body, which would become the program's first input.
    const socket = await dial<Duplex>(engine.docker, {
      method: "POST",
      path: `/containers/${id}/attach?`,
      options: { stream: true, stdin: true, stdout: true },
      file: Buffer.alloc(0),
      hijack: true,
      abortSignal,
    });
    const stdout = new PassThrough();
    const frames = new FrameReader((chunk) => stdout.write(chunk));
    const end = (): void => {
      stdout.end();
      socket.destroy();
      onDetached?.();
    };
    socket.on("data", (chunk: Buffer) => frames.push(chunk));
    socket.on("end", end).on("error", end).on("close", end);
    abortSignal.addEventListener("abort", () => socket.destroy());

    const chunks = stdout[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    async function read(length: number): Promise<Buffer> {
      // The program writes only in reply to a request, so no chunk holds the start of the next reply.
      let reply = Buffer.alloc(0);
      while (reply.length < length) {
        const { value } = await chunks.next();
        if (!value) throw unreachable(engine.endpoint.address, TASK, "the guard's output ended");
        reply = Buffer.concat([reply, value]);
      }
      return reply;
    }
    try {
      return await work(new SystemCalls({ write: (bytes) => socket.write(bytes), read }, architecture));
    } finally {
      if (!onDetached) socket.destroy();
      else if (socket instanceof Socket) socket.unref();
    }
  });
}
