import { existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import { copyFile, lstat, mkdir, readdir, readlink, realpath, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Image } from "@benchgate/registry";
import { codeOf, ifExists, usageError } from "@benchgate/task";
import { unless } from "../../shared/index.js";
import { isWithin, readHostMounts } from "../host/host.js";
import { readHostEtc, systemAccounts } from "./host-etc.js";
import { type Overlay, DEFAULT_SETTINGS, writeRecipe } from "./recipe.js";
import { type Requester, type Store, keyOf, makeFolders, writeWithMode } from "./store.js";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

const EMPTY_FOLDERS =
  `etc etc/apt etc/apt/apt.conf.d etc/apt/preferences.d etc/default etc/profile.d etc/skel home media mnt
  opt run srv var var/cache var/cache/apt var/cache/debconf var/lib var/lib/apt var/log var/log/apt`.split(
    /\s+/,
  );

/** Installing a program changes the time of at least one of these. */
const WATCHED =
  `etc/ld.so.cache etc/alternatives etc/ssl/certs usr usr/bin usr/sbin usr/lib usr/local usr/local/bin
  usr/local/lib bin lib var/lib/dpkg/status var/lib/rpm var/lib/pacman/local lib/apk/db/installed`.split(
    /\s+/,
  );

const NAME_SOURCES = "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n";

/** How deep a user who is not root can add files: enough for /usr/local/lib/python3.11/site-packages. */
const WRITABLE_DEPTH = 5;
const NOT_WRITABLE = /^\/usr\/(src|include|share|lib\/(modules|firmware))\/[^/]+\/|^\/(proc|sys|dev)\//;

function fingerprint(root: string): unknown[] {
  const namesIn = (folder: string): string[] =>
    existsSync(join(root, folder)) ? readdirSync(join(root, folder)) : [];
  const packageFolders = ["usr/lib", "usr/local/lib"].flatMap((lib) =>
    namesIn(lib)
      .filter((name) => name.startsWith("python"))
      .flatMap((name) => [`${lib}/${name}/site-packages`, `${lib}/${name}/dist-packages`]),
  );
  return [...(root === "/" ? [] : ["."]), ...WATCHED, ...packageFolders]
    .map((path) => join(root, path))
    .map((path) => (existsSync(path) ? statSync(path).ctimeMs : null));
}

function ifPermitted<T>(access: Promise<T>): Promise<T | null> {
  return unless(ifExists(access), (error) => codeOf(error) === "EACCES");
}

/**
 * In a user namespace, an overlay cannot copy up what belongs to the host's root. Empty copies of the
 * folders, which belong to us, let files be added to them and removed.
 */
async function copyFolders(source: string, copy: string, mask: string, inSandbox: string): Promise<void> {
  const entries = await ifPermitted(readdir(source, { withFileTypes: true }));
  if (!entries) {
    // A file between the copy and a folder that we cannot read, such as /root, keeps the overlay from looking there.
    await mkdir(dirname(mask), { recursive: true });
    return writeFile(mask, "");
  }
  for (const { name } of entries.filter((entry) => entry.isDirectory())) {
    const path = join(inSandbox, name);
    if (path.split("/").length > WRITABLE_DEPTH + 1 || NOT_WRITABLE.test(path)) continue;
    const stats = await ifPermitted(lstat(join(source, name)));
    if (!stats) continue;
    makeFolders(join(copy, name), (stats.mode & 0o1777) | 0o700);
    await copyFolders(join(source, name), join(copy, name), join(mask, name), path);
  }
}

async function publishBase(
  store: Store,
  by: Requester,
  key: string,
  overlays: Overlay[],
  fillRoot: (folder: string) => Promise<void>,
): Promise<string> {
  const { isRoot } = store.host;
  return store.publish(key, by, async (draft) => {
    for (const [index, { target, hostFolder }] of overlays.entries()) {
      const [copy, mask] = [`${draft}/${index}`, `${draft}/mask/${index}`];
      makeFolders(copy);
      if (isRoot) continue;
      await mkdir(mask, { recursive: true });
      if (hostFolder) await copyFolders(hostFolder, copy, mask, target);
    }
    await fillRoot(`${draft}/0`);
    const layers = [`cache/${key}`, ...(isRoot ? [] : [`cache/${key}/mask`])];
    await writeRecipe(draft, { ...DEFAULT_SETTINGS, overlays, layers });
  });
}

/** An overlay does not show the mounts in a folder, so such a folder is shown entry by entry. */
function splitAtMounts(path: string, mounts: string[]): string[] {
  if (!mounts.some((mount) => mount !== path && isWithin(mount, path))) return [path];
  if (!lstatSync(path).isDirectory()) return [path];
  return readdirSync(path).flatMap((name) => splitAtMounts(join(path, name), mounts));
}

async function copyEntry(source: string, target: string): Promise<void> {
  const stats = await lstat(source);
  if (stats.isSymbolicLink()) await symlink(await readlink(source), target);
  else if (stats.isFile() && stats.mode & 0o004) await copyFile(source, target);
}

async function fillHostRoot(root: string, looseEntries: string[]): Promise<void> {
  for (const path of EMPTY_FOLDERS) makeFolders(join(root, path));
  for (const path of ["tmp", "var/tmp", "run/lock"]) makeFolders(join(root, path), 0o1777);
  makeFolders(`${root}/root`, 0o700);
  await symlink("/run", `${root}/var/run`);
  await symlink("/proc/mounts", `${root}/etc/mtab`);
  for (const path of looseEntries) {
    makeFolders(join(root, dirname(path)));
    await copyEntry(path, join(root, path));
  }
  for (const entry of readHostEtc()) {
    const path = `etc/${entry.path}`;
    if (entry.kind === "folder") makeFolders(join(root, path));
    else if (entry.kind === "link") await symlink(entry.target, join(root, path));
    else writeWithMode(join(root, path), entry.content, entry.mode);
  }
  writeWithMode(`${root}/etc/passwd`, systemAccounts("passwd"));
  writeWithMode(`${root}/etc/group`, systemAccounts("group"));
  writeWithMode(`${root}/etc/nsswitch.conf`, NAME_SOURCES);
}

/** The host's system folders, in place of the image `name`. */
export async function hostImage(store: Store, name: string, by: Requester): Promise<Image> {
  const mounts = readHostMounts().map((mount) => mount.path);
  // With dpkg's records, root can install packages in a sandbox.
  const shown = [...SYSTEM_FOLDERS, ...(store.host.isRoot ? ["/var/lib/dpkg"] : [])];
  const paths = shown.filter(existsSync).flatMap((path) => splitAtMounts(path, mounts));
  const folders = paths.filter((path) => lstatSync(path).isDirectory());
  const overlays = [
    { target: "/", hostFolder: null },
    ...folders.map((path) => ({ target: path, hostFolder: path })),
  ];
  const key = `host-${keyOf(store.host.uid, paths, fingerprint("/"))}`;
  const loose = paths.filter((path) => !folders.includes(path));
  const id = await publishBase(store, by, key, overlays, (root) => fillHostRoot(root, loose));
  const message =
    `This machine's system folders stand in for the image ${name}, so programs and their versions may differ. ` +
    "For the real image use -e docker, or give that name a root folder in benchgate.yaml.";
  return { id, warnings: [{ kind: "host-stands-in", message }] };
}

/** Builds append to files in /etc, which only their owner's copies allow. */
async function copyEtcFiles(source: string, copy: string): Promise<void> {
  if (!existsSync(copy)) return;
  for (const entry of (await ifPermitted(readdir(source, { withFileTypes: true }))) ?? []) {
    const [from, to] = [join(source, entry.name), join(copy, entry.name)];
    if (entry.isDirectory()) await copyEtcFiles(from, to);
    else if (entry.isFile()) await ifPermitted(copyFile(from, to));
  }
}

export async function rootImage(store: Store, path: string, by: Requester): Promise<Image> {
  const root = await ifPermitted(realpath(path));
  if (root === null || !(await ifPermitted(readdir(root)))) {
    const fix = "Unpack the image there, or mend the path.";
    throw usageError("root-missing", `The root folder ${path} is not a folder that you can read. ${fix}`);
  }
  await mkdir(store.home, { recursive: true });
  if (isWithin(await realpath(store.home), root)) {
    const message = `The root folder ${path} holds BENCHGATE_HOME. Move one out of the other.`;
    throw usageError("root-invalid", message);
  }
  const key = `root-${keyOf(store.host.uid, root, fingerprint(root))}`;
  const id = await publishBase(store, by, key, [{ target: "/", hostFolder: root }], async (copy) => {
    if (!store.host.isRoot) await copyEtcFiles(`${root}/etc`, `${copy}/etc`);
  });
  return { id, warnings: [] };
}

/** `FROM scratch`. */
export async function emptyImage(store: Store, by: Requester): Promise<Image> {
  const key = `empty-${keyOf(store.host.uid)}`;
  const id = await publishBase(store, by, key, [{ target: "/", hostFolder: null }], () => Promise.resolve());
  return { id, warnings: [] };
}
