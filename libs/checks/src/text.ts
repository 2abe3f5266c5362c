import { posix } from "node:path";

/** Gives the line of an offset. It counts on from the last one, so offsets must not go back. */
export function lineCounter(text: string, firstLine = 1): (offset: number) => number {
  let line = firstLine;
  let next = text.indexOf("\n");
  return (offset) => {
    for (; next >= 0 && next < offset; next = text.indexOf("\n", next + 1)) line++;
    return line;
  };
}

const MAX_PATH = 300;

/** The paths and file names that a text may hold, each with its first line. A path's last name counts too. */
export function namesIn(text: string): Map<string, number> {
  const names = new Map<string, number>();
  const lineAt = lineCounter(text);
  for (const { 0: word, index } of text.matchAll(/[\p{L}\p{N}_./+-]+/gu)) {
    if (word.length > MAX_PATH) continue;
    const path = word.replace(/^\.\//, "").replace(/(?<!\.)\.+$/, "");
    for (const name of [path, posix.basename(path)]) if (!names.has(name)) names.set(name, lineAt(index));
  }
  return names;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** The path as seen from a folder. One too long for any file system is cut, so that repeats cannot pile up. */
export function pathFrom(folder: string, path: string): string {
  return posix.resolve("/", folder, path).slice(0, MAX_PATH);
}
