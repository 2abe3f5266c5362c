import { finished, type Readable, type Writable } from "node:stream";
import { StreamRedactor } from "./redact.js";

export type Ending = "whole" | "cut" | "silent";

/** Copies a reply at the client's pace, with `key` masked. It leaves `to` open. `onChunk` sees each chunk after the client does. */
export function relay(
  from: Readable,
  to: Writable,
  { key, idleMs }: { key: string; idleMs: number },
  onChunk: (chunk: Buffer) => void,
): Promise<Ending> {
  const redactor = new StreamRedactor(key);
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
