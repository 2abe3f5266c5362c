import { readdir, readFile, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Services } from "@benchgate/registry";
import { ifExists, usageError } from "@benchgate/task";

/** A copy of ProgramBench on this machine. */
export interface Source {
  version: string;
  /** Holds a folder for each instance. */
  tasksDir: string;
  /** Sorted. */
  ids: string[];
}

export async function openSource(
  services: Services,
  source: string | null,
  signal: AbortSignal,
): Promise<Source> {
  const found = source === null ? null : await ifExists(stat(source));
  if (source !== null && !found) throw badSource(`${source} does not exist`);
  if (source !== null && found?.isDirectory()) return inFolder(resolve(source), source);
  const { downloadWheel, unpackWheel } = await import("./wheel.js");
  const wheel = source ?? (await downloadWheel(services, signal));
  const folder = await unpackWheel(services, wheel);
  if (folder === null) throw badSource(`${wheel} is not a wheel`);
  return inFolder(folder, wheel);
}

function badSource(why: string): Error {
  const kinds = "a checkout of ProgramBench, its installed package or prefix, or its wheel";
  return usageError("bad-source", `${why}. Give ${kinds}, or no source to download the wheel.`);
}

async function inFolder(root: string, name: string): Promise<Source> {
  for (const tasksDir of await placesIn(root)) {
    const ids = await idsIn(tasksDir);
    if (ids.length > 0) return { version: await versionOf(tasksDir), tasksDir, ids };
  }
  throw badSource(`${name} holds no programbench/data/tasks/ID/task.yaml`);
}

async function placesIn(root: string): Promise<string[]> {
  const pythons = (await namesIn(join(root, "lib"))).filter((name) => name.startsWith("python"));
  const sites = pythons.flatMap((python) => [`lib/${python}/site-packages`, `lib/${python}/dist-packages`]);
  const packages = [".", "src", ...sites].map((parent) => join(root, parent, "programbench"));
  return [...[...packages, root].map((folder) => join(folder, "data/tasks")), root];
}

async function idsIn(tasksDir: string): Promise<string[]> {
  const names = await namesIn(tasksDir);
  // One that has lost its task.yaml is still an instance, to be reported.
  const has = async (name: string, file: string): Promise<boolean> =>
    (await ifExists(stat(join(tasksDir, name, file)))) !== null;
  const found = await Promise.all(
    names.map(async (name) => (await has(name, "task.yaml")) || has(name, "tests.json")),
  );
  return names.filter((_, index) => found[index]);
}

async function versionOf(tasksDir: string): Promise<string> {
  const site = join(tasksDir, "../../..");
  for (const name of await namesIn(site)) {
    const version = /^programbench-(.+)\.dist-info$/.exec(name)?.[1];
    if (version) return version;
  }
  const project = (await ifExists(readFile(join(site, "../pyproject.toml"), "utf8"))) ?? "";
  return /^version\s*=\s*["']([^"']+)/m.exec(project)?.[1] ?? "unknown";
}

export async function namesIn(folder: string): Promise<string[]> {
  return ((await ifExists(readdir(folder))) ?? []).sort();
}
