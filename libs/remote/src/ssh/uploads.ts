import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { ownRuntime } from "@benchgate/downloads";
import type { Services } from "@benchgate/registry";
import { digestOf, infrastructureError, sha256 } from "@benchgate/task";
import { type Entry, filesUnder } from "./archive.js";

/** A folder for the server. Its name changes with the version of anything in it. */
export interface Upload {
  name: string;
  entries: Entry[];
}

interface Manifest {
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

/** Types, sources, source maps, documents and add-ons for other runtimes are most of a package's bytes, and never run. */
const NOT_RUN = /^node_modules$|\.([cm]?ts|map|md|bare|[cho]|cc)$/;
const UNAME: Partial<Record<string, string>> = { x64: "Linux x86_64", arm64: "Linux aarch64" };

/** The build that is running, with its production dependencies. */
export function ownBuild(): Upload {
  const here = dirname(fileURLToPath(import.meta.url));
  const dist = [here, dirname(here)].find((folder) => existsSync(join(folder, "remote.js")));
  const manifest = dist && findAbove(dist, "package.json");
  if (!dist || !manifest) {
    const message = "This copy of benchgate has no dist/remote.js to send to the server. Run npm run build.";
    throw infrastructureError("build-missing", message);
  }
  const entries = [
    { path: "package.json", source: manifest },
    ...filesUnder(dist, "dist"),
    ...dependenciesOf(dirname(manifest)),
  ];
  return { name: digestOf(entries.map(fingerprintOf)).slice(0, 24), entries };
}

/** A package's manifest names its version, so its thousands of other files count by their size and are not read. */
function fingerprintOf(entry: Entry): unknown {
  if (!("source" in entry)) return entry;
  const { path, source } = entry;
  const isRead = path.startsWith("dist/") || basename(path) === "package.json";
  return [path, isRead ? sha256(readFileSync(source)) : statSync(source).size];
}

/**
 * Each package once, in a folder of its own, with links to the packages that it resolves to here.
 * That holds for any way of installing, hoisted or linked.
 */
export function dependenciesOf(root: string): Entry[] {
  const entries: Entry[] = [];
  const places = new Map<string, string>();

  function linkDependencies(folder: string, modules: string): void {
    for (const name of dependencyNames(folder)) {
      // A dependency that is absent is optional, or this copy could not be using it either.
      const manifest = findAbove(folder, join("node_modules", name, "package.json"));
      if (!manifest) continue;
      const path = join(modules, name);
      entries.push({ path, link: relative(dirname(path), place(realpathSync(dirname(manifest)), name)) });
    }
  }

  function place(folder: string, name: string): string {
    const known = places.get(folder);
    if (known !== undefined) return known;
    const path = join("packages", `${basename(name)}-${places.size}`);
    places.set(folder, path);
    entries.push(...filesUnder(folder, path, NOT_RUN));
    linkDependencies(folder, join(path, "node_modules"));
    return path;
  }

  linkDependencies(realpathSync(root), "node_modules");
  return entries;
}

function dependencyNames(folder: string): string[] {
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as Manifest;
  const peers = Object.keys(manifest.peerDependencies ?? {}).filter(
    (name) => !manifest.peerDependenciesMeta?.[name]?.optional,
  );
  return [
    ...new Set([...Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }), ...peers]),
  ];
}

function findAbove(folder: string, path: string): string | undefined {
  if (existsSync(join(folder, path))) return join(folder, path);
  return dirname(folder) === folder ? undefined : findAbove(dirname(folder), path);
}

/** The running Node with its libraries. Null if it cannot run on `system`, which is what `uname -sm` prints. */
export async function ownNode(
  services: Services,
  system: string,
  signal: AbortSignal,
): Promise<Upload | null> {
  if (process.platform !== "linux" || UNAME[process.arch] !== system) return null;
  // This is the copy that sandboxes get. The launch script checks after the upload that it runs.
  const folder = await ownRuntime(services, signal);
  return { name: `node-${basename(folder)}`, entries: filesUnder(folder, "") };
}
