import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf } from "../errors.js";
import { quickFs } from "./quick.js";

/** Decodes UTF-8, or UTF-16 that has a byte-order mark. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** For a file whose every character counts. It throws where `decodeText` had to put a stand-in for one. */
export function exactText(bytes: Uint8Array, mostMib: number): string {
  if (bytes.length > mostMib * 1024 ** 2) throw new Error(`it is over the limit of ${mostMib} MiB`);
  const text = decodeText(bytes);
  const at = text.includes("\0") ? text.indexOf("\0") : isUtf8(bytes) ? -1 : text.indexOf("\ufffd");
  if (at >= 0) throw new Error(`line ${lineAt(text, at)} is not UTF-8 text; save the file as UTF-8`);
  return text;
}

export function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < position; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Resolves to null where the file or folder does not exist. */
export async function ifExists<T>(access: Promise<T>): Promise<T | null> {
  try {
    return await access;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return null;
    throw error;
  }
}

const TAIL_LINES = 20;
const TAIL_BYTES = 4096;

/** The end of a log, short enough for a message. */
export function tailOf(text: string): string {
  return text.trimEnd().slice(-TAIL_BYTES).split("\n").slice(-TAIL_LINES).join("\n");
}

/** The end of a log file, or nothing if there is none. */
export async function tailOfFile(path: string): Promise<string> {
  const tail = await ifExists(quickFs.readPart(path, TAIL_BYTES, "end"));
  return tailOf(tail?.toString() ?? "");
}
