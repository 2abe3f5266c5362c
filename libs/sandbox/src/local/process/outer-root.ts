import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { symlink, writeFile } from "node:fs/promises";
import { SYSTEM_FOLDERS } from "../images/bases.js";
import { type Requester, type Store, keyOf, makeFolders } from "../images/store.js";

/** Where the outer root holds the sandbox's files. No host has it, so a command that did not enter cannot start. */
export const SANDBOX_ROOT = "/benchgate-sandbox";
export const CPU_FOLDER = "/sys/devices/system/cpu";
export const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"];

const FOLDERS = [SANDBOX_ROOT, "/staged", "/old", "/dev/pts", "/dev/shm", CPU_FOLDER];

const LINKS = {
  "/proc": `${SANDBOX_ROOT}/proc`,
  "/dev/fd": "/proc/self/fd",
  "/dev/stdin": "/proc/self/fd/0",
  "/dev/stdout": "/proc/self/fd/1",
  "/dev/stderr": "/proc/self/fd/2",
  "/dev/ptmx": "pts/ptmx",
};

/**
 * The root of a sandbox's mount namespace. It is read-only, and holds the host's programs beside the
 * sandbox's files, so that commands are confined and ended by programs that no sandbox can replace.
 */
export interface OuterRoot {
  path: string;
  /** The host's folders to mount in it. */
  systemFolders: string[];
}

export async function ensureOuterRoot(store: Store, by: Requester): Promise<OuterRoot> {
  const present = SYSTEM_FOLDERS.filter(existsSync);
  const systemFolders = present.filter((path) => lstatSync(path).isDirectory());
  const links = present
    .filter((path) => !systemFolders.includes(path))
    .map((path) => [path, readlinkSync(path)] as const);
  const key = `frame-${keyOf(store.host.uid, systemFolders, links)}`;
  const name = await store.publish(key, by, async (draft) => {
    for (const path of [...FOLDERS, ...systemFolders]) makeFolders(draft + path);
    for (const [path, target] of [...Object.entries(LINKS), ...links]) await symlink(target, draft + path);
    for (const device of DEVICES) await writeFile(`${draft}/dev/${device}`, "");
  });
  return { path: store.path(name), systemFolders };
}
