import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { filesUnder, tarOf } from "./archive.js";

export { unpackArchive } from "@benchgate/downloads";

/** Passes a tar.gz of a folder's regular files to `write`, piece by piece. */
export async function packFolder(folder: string, write: (piece: Buffer) => Promise<void>): Promise<void> {
  await pipeline(tarOf(filesUnder(folder, "")), createGzip(), async (pieces: AsyncIterable<Buffer>) => {
    for await (const piece of pieces) await write(piece);
  });
}
