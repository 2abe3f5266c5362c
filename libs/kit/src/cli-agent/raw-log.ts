import { closeSync, openSync, writeFileSync } from "node:fs";

/** A CLI's output as it came, up to a size. Writes wait for the disk, since a sandbox's output cannot be paused. */
export class RawLog {
  readonly #file: number;
  #room: number;

  constructor(path: string, maxBytes = 64 * 1024 ** 2) {
    this.#file = openSync(path, "w");
    this.#room = maxBytes;
  }

  add(line: string): void {
    if (this.#room < 0) return;
    this.#room -= Buffer.byteLength(line) + 1;
    writeFileSync(this.#file, this.#room < 0 ? "[The rest of the output was cut.]\n" : `${line}\n`);
  }

  close(): void {
    closeSync(this.#file);
  }
}
