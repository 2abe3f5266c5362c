import { readFile } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import { codeOf, exactText, messageOf, parseJson, usageError } from "@benchgate/task";
import { z } from "zod";

export interface TextFile {
  path: string;
  text: string;
}

const MOST_MIB = 256;
const MOST_LINES = 1_000_000;

/** Unpacks gzip. `read` gives the bytes where they are not simply the file's. */
export async function readText(
  path: string,
  read: (path: string) => Promise<Uint8Array> = readFile,
): Promise<TextFile> {
  try {
    const bytes = await read(path);
    const isZipped = bytes[0] === 0x1f && bytes[1] === 0x8b;
    const text = exactText(isZipped ? unzip(bytes) : bytes, MOST_MIB);
    return { path, text: text.replace(/\r\n?/g, "\n") };
  } catch (error) {
    const message = `Cannot read ${path}: ${messageOf(error)}. Check the path, and that the file is whole.`;
    throw usageError("unreadable-file", message, error);
  }
}

function unzip(bytes: Uint8Array): Uint8Array {
  try {
    return gunzipSync(bytes, { maxOutputLength: MOST_MIB * 1024 ** 2 });
  } catch (error) {
    if (codeOf(error) !== "ERR_BUFFER_TOO_LARGE") throw error;
    throw new Error(`unpacked, it is over the limit of ${MOST_MIB} MiB`, { cause: error });
  }
}

/** `shape` says in words what the schema asks of each line. */
export function parseLines<T>(
  { path, text }: TextFile,
  schema: z.ZodType<T>,
  shape: string,
): { line: number; value: T }[] {
  const lines = text.trimEnd().split("\n", MOST_LINES + 1);
  if (lines.length > MOST_LINES)
    throw usageError("invalid-line", `${path} is over the limit of 1,000,000 lines. Split it.`);
  if (/^\s*\[\s*\{/.test(text))
    throw usageError(
      "invalid-line",
      `${path}:1 starts a JSON list. Each line must be ${shape}: jq -c '.[]' writes that.`,
    );
  const records = lines.flatMap((content, index) => {
    if (content.trim() === "") return [];
    try {
      return [{ line: index + 1, value: schema.parse(parseJson(content)) }];
    } catch (error) {
      const cause =
        error instanceof SyntaxError
          ? "is not JSON"
          : error instanceof z.ZodError
            ? "has another shape"
            : `is refused: ${messageOf(error)}`;
      throw usageError("invalid-line", `${path}:${index + 1} ${cause}. Each line must be ${shape}.`, error);
    }
  });
  if (records.length === 0) throw usageError("empty-file", `${path} is empty. Each line must be ${shape}.`);
  return records;
}
