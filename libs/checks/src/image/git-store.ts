import { posix } from "node:path";
import { readTaskFile, type TaskReading } from "@benchgate/task";
import { filesIn, readSources, textOf } from "../files.js";

// A repository from a pull request is read as files: git itself would obey its configuration.

const ID_BYTES = 20;
/** In a pack's index, the sorted ids follow a header and 256 running counts. */
const FIRST_ID = 8 + 256 * 4;
const MAX_INDEX_BYTES = 32 * 1024 * 1024;

/** The git folders under environment/, whatever their names. */
export async function storesIn(reading: TaskReading): Promise<string[]> {
  const files = await filesIn(reading, "environment");
  const known = new Set(files);
  const stores = files.flatMap((file) => /^(.*)\/objects\/(pack|[0-9a-f]{2})\/[^/]+$/.exec(file)?.[1] ?? []);
  return [...new Set(stores)].filter((store) => known.has(`${store}/HEAD`));
}

function refsIn(text: string): Map<string, string> {
  return new Map([...text.matchAll(/^([0-9a-f]{40,64}) (\S+)$/gm)].map(([, id = "", ref = ""]) => [ref, id]));
}

/** Branches and stashes that are not where HEAD is. Tags mostly mark the past. */
function apartFrom(head: string | undefined, refs: ReadonlyMap<string, string>): string[] {
  const branches = [...refs].filter(([ref, id]) => /^refs\/(?!tags\/)/.test(ref) && /^[0-9a-f]+$/.test(id));
  const current = head ?? branches[0]?.[1];
  return branches.filter(([, id]) => id !== current).map(([ref]) => ref);
}

export async function otherRefsOfStore(reading: TaskReading, store: string): Promise<string[]> {
  const refs = refsIn(await textOf(reading, `${store}/packed-refs`));
  const loose = (await filesIn(reading, "environment")).filter((file) => file.startsWith(`${store}/refs/`));
  for (const { file, text } of await readSources(reading, loose))
    refs.set(posix.relative(store, file), text.trim());
  const head = (await textOf(reading, `${store}/HEAD`)).trim().replace(/^ref: /, "");
  return apartFrom(head.startsWith("refs/") ? refs.get(head) : head, refs);
}

export async function otherRefsOfBundle({ dir }: TaskReading, file: string): Promise<string[]> {
  const start = (await readTaskFile(dir, file, 65_536))?.toString("latin1") ?? "";
  const refs = refsIn(/^# v\d git bundle\n/.test(start) ? (start.split("\n\n", 1)[0] ?? "") : "");
  return apartFrom(refs.get("HEAD"), refs);
}

/** The first of the ids, which may be abbreviated, that names an object of the store. */
export async function firstHeld(
  reading: TaskReading,
  store: string,
  ids: readonly string[],
): Promise<string | undefined> {
  const prefix = `${store}/objects/`;
  const files = (await filesIn(reading, "environment")).filter((file) => file.startsWith(prefix));
  const loose = files.map((file) => file.slice(prefix.length).replace("/", "")).sort();
  let held = ids.find((id) => holds(loose.length, (at) => loose[at] ?? "", id));
  for (const file of files.filter((each) => each.endsWith(".idx"))) {
    const index = held ? null : await readTaskFile(reading.dir, file, MAX_INDEX_BYTES);
    if (!index || index.length < FIRST_ID) continue;
    const count = Math.min(
      index.readUInt32BE(FIRST_ID - 4),
      Math.floor((index.length - FIRST_ID) / ID_BYTES),
    );
    const idAt = (at: number): string =>
      index.toString("hex", FIRST_ID + at * ID_BYTES, FIRST_ID + (at + 1) * ID_BYTES);
    held = ids.find((id) => holds(count, idAt, id));
  }
  return held;
}

function holds(count: number, idAt: (index: number) => string, id: string): boolean {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (idAt(middle) < id) low = middle + 1;
    else high = middle;
  }
  return low < count && idAt(low).startsWith(id);
}
