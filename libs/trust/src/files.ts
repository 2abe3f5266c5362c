import { existsSync, lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { FileContent } from "@benchgate/git-runner";
import { inspectPlugin } from "@benchgate/registry";
import { realOf, type Origin } from "./origin.js";

/** By their paths from an origin's root. */
export type Files = ReadonlyMap<string, FileContent>;

/**
 * The files of an origin that decide what a plugin does: what it imports, the links and manifests that lead there,
 * and committed packages that Node could find. Packages that are only installed are the user's.
 */
export async function filesOfPlugin(source: string, folder: string, origin: Origin): Promise<Files> {
  const { entry, files, lookedAt, findsFiles } = await inspectPlugin(source, folder);
  const imported = within(origin, [
    ...files,
    ...lookedAt.flatMap((path) => [...linksOn(path)]),
    ...lookedAt.filter((path) => basename(path) === "package.json").map(realOf),
  ]);
  if (!origin.tree) return read(origin, imported);

  const packages = [...new Set(imported.flatMap(foldersAbove))].map((above) => join(above, "node_modules"));
  // Code that knows where it lies can load what is beside it with no import.
  const home = findsFiles ? within(origin, [dirname(entry)]) : [];
  const tracked = await origin.tree.tracked(["node_modules", ...packages, ...home]);
  const isPackage = (path: string): boolean => path.split("/").includes("node_modules");
  // At the root, the folder would be the whole repository.
  const isBeside = (path: string): boolean =>
    home[0] !== "." || /^[^/]*\.([cm]?[jt]s|py|sh)$|^node_modules\b/.test(path);
  return read(origin, [
    ...imported.filter((path) => !isPackage(path)),
    ...tracked.filter(
      (path) => isBeside(path) || packages.some((under) => `${path}/`.startsWith(`${under}/`)),
    ),
  ]);
}

/** What decides which files a base image takes in. */
export function filesOfBuild(
  { dockerfile, context }: { dockerfile: string; context: string },
  root: string,
  origin: Origin,
): Files {
  const deciding = [dockerfile, `${dockerfile}.dockerignore`, join(context, ".dockerignore")];
  return new Map(deciding.flatMap((path) => [...fileAndLinks(resolve(root, path), origin)]));
}

/** The links of an origin that these paths pass through. */
export function linksTo(paths: readonly string[], origin: Origin): Files {
  const links = paths.flatMap((path) => [...linksOn(path)]);
  return read(origin, within(origin, links));
}

/** A file, with the links that lead to it. */
export function fileAndLinks(path: string, origin: Origin): Files {
  return read(origin, within(origin, [realOf(path), ...linksOn(path)]));
}

/** Those of the absolute paths that lie in the origin, from its root. */
export function within({ root }: Origin, paths: readonly string[]): string[] {
  return paths
    .map((path) => relative(root, path) || ".")
    .filter((path) => !isAbsolute(path) && path.split("/")[0] !== "..");
}

function linksOn(path: string, found = new Set<string>()): Set<string> {
  const parent = dirname(path);
  if (parent === path) return found;
  linksOn(parent, found);
  const link = join(realOf(parent), basename(path));
  if (found.has(link) || !statsOf(link)?.isSymbolicLink()) return found;
  return linksOn(resolve(dirname(link), readlinkSync(link)), found.add(link));
}

function read({ root }: Origin, paths: readonly string[]): Files {
  const entries = [...new Set(paths)].sort().flatMap((path): [string, FileContent][] => {
    const file = join(root, path);
    const stats = statsOf(file);
    if (stats?.isSymbolicLink()) return [[path, { isLink: true, bytes: readlinkSync(file, "buffer") }]];
    return stats?.isFile() ? [[path, { isLink: false, bytes: readFileSync(file) }]] : [];
  });
  return new Map(entries);
}

function statsOf(path: string): Stats | undefined {
  // With the slash, a parent that is a file counts as absent.
  return existsSync(`${dirname(path)}/`) ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === "." ? [] : [parent, ...foldersAbove(parent)];
}
