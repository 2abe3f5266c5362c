import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";

interface Manifest {
  version?: string;
  dependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
}

/**
 * `name@version`, sorted, of the imported packages and of all that they depend on. Optional dependencies differ
 * between a fleet's machines, so they do not count. Nor do benchgate's own, which its build stands for.
 */
export function packageVersions(imported: ReadonlyMap<string, string>): string[] {
  const found = new Map<string, string>();
  function add(name: string, folder: string | undefined): void {
    if (folder === undefined || found.has(folder)) return;
    const { version = "", dependencies, peerDependencies } = manifestIn(folder);
    found.set(folder, `${name}@${version}`);
    if (/^benchgate(\/|$)/.test(name)) return;
    for (const other of Object.keys({ ...dependencies, ...peerDependencies })) {
      const places = foldersUpFrom(folder).map((above) => join(above, "node_modules", other));
      const place = places.find((path) => existsSync(path));
      add(other, place && realpathSync(place));
    }
  }
  for (const [file, name] of [...imported].sort(([, a], [, b]) => (a < b ? -1 : 1))) {
    const folder = foldersUpFrom(dirname(file)).find((above) => manifestIn(above).version !== undefined);
    add(name, folder);
  }
  return [...new Set(found.values())].sort();
}

function manifestIn(folder: string): Manifest {
  const file = join(folder, "package.json");
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Manifest) : {};
}

function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}
