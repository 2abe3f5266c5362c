import { randomBytes } from "node:crypto";
import { codeOf } from "@benchgate/task";
import { type Attributes, type Item, unless } from "../../shared/index.js";
import { type Folder, type Lookup, locate } from "./tree.js";

/** Makes an item at a path of a sandbox. A folder merges with a folder; anything else there is removed first. */
export async function put(
  root: Folder,
  path: string,
  item: Item,
  lookup: Lookup,
  signal?: AbortSignal,
): Promise<void> {
  const { folder, name } = locate(root, path, lookup);
  await folder.use(async () => {
    if (item.type === "folder" && !item.replace && folder.stat(name)?.isDirectory()) {
      return folder.folder(name).use((existing) => existing.setAttributes(item));
    }
    // A link or `..` can resolve to a folder above the one that was meant.
    if (name === ".") throw new Error(`${path} is a folder`);
    await clear(folder, name);
    if (item.type === "folder") folder.makeFolder(name, item);
    else if (item.type === "file") await folder.writeFile(name, item.open(signal), item);
    else if (item.type === "link") folder.makeLink(name, item.linkTarget, item);
    else {
      const original = locate(root, item.original);
      await original.folder.use((from) => folder.makeHardLink(name, from, original.name));
    }
  });
}

/** Frees a name, even that of a folder in which a process of the sandbox keeps making files. */
async function clear(folder: Folder, name: string): Promise<void> {
  const wasRefilled = (error: unknown): boolean => codeOf(error) === "ENOTEMPTY";
  if ((await unless(folder.remove(name), wasRefilled)) !== null) return;
  const aside = `.removed-${randomBytes(6).toString("hex")}`;
  folder.rename(name, aside);
  // A process whose working folder it is can still fill it, and then it stays under that name.
  await unless(folder.remove(aside), wasRefilled);
}

/** Makes a folder and its parents where they are missing, following links. Returns its path without links. */
export function ensureFolder(root: Folder, path: string, make: Attributes): string {
  const place = locate(root, `${path}/.`, { make });
  place.folder.close();
  return place.path;
}
