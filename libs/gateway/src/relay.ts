import type { ServerResponse } from "node:http";
import { finished, type Readable, type Writable } from "node:stream";
import type { StreamRedactor } from "./redact.js";

export type Ending = "whole" | "cut" | "silent";

interface Relay {
  from: Readable;
  to: Writable;
  redactor: StreamRedactor;
  idleMs: number;
  /** Sees each chunk after the client does. */
  onChunk: (chunk: Buffer) => void;
}

/** Copies a reply at the client's pace. It leaves `to` open. */
export function relay({ from, to, redactor, idleMs, onChunk }: Relay): Promise<Ending> {
  return new Promise((resolve) => {
    const idle = setTimeout(() => {
      // Then it is the client that is slow.
      if (from.isPaused()) return;
      resolve("silent");
      from.destroy();
    }, idleMs);
    const resume = (): void => {
      idle.refresh();
      from.resume();
    };
    to.on("drain", resume).on("close", resume);
    from.on("data", (chunk: Buffer) => {
      if (!to.write(redactor.push(chunk)) && !to.destroyed) from.pause();
      idle.refresh();
      // Node sends what was written on the next tick. This comes after that.
      process.nextTick(onChunk, chunk);
    });
    finished(from, (error) => {
      clearTimeout(idle);
      to.off("drain", resume).off("close", resume);
      if (!error) to.write(redactor.rest());
      resolve(error ? "cut" : "whole");
    });
  });
}

/** Ends a reply so that the client cannot take it for a whole one, after what was already written. */
export function breakOff({ socket }: ServerResponse): void {
  socket?.end(() => socket.destroy());
}
