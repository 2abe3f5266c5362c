import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { ImportKind, OnResolveArgs, PluginBuild } from "esbuild";
import type { PluginOrigin } from "./origin.js";

/** Marks a question that we put to esbuild's own resolver. */
export const DELEGATED = Symbol("delegated");

const OWN_FOLDER = dirname(fileURLToPath(import.meta.url));
const OWN_ENTRIES = new Map([
  ["benchgate", "index.js"],
  ["benchgate/kit", "kit.js"],
  ["benchgate/testing", "testing.js"],
]);
/** Decorators record a class in their own copy of tsyringe, which must be the one that `injected` asks. */
const ALWAYS_OURS = /^(tsyringe|reflect-metadata)$/;
const ENDINGS = ["", ".ts", ".js", ".json", "/index.ts", "/index.js", "/index.mjs"];

/** The plugin's own code is compiled. What it imports from packages is left to Node. */
export interface Found {
  path: string;
  own: boolean;
}

/** Finds and reads what one plugin imports. */
export class Imports {
  constructor(
    private readonly origin: PluginOrigin,
    private readonly build: PluginBuild,
    /** Takes each path whose link or manifest could decide what is found. */
    private readonly lookedAt: Set<string>,
  ) {}

  /** A file or a folder, else a package. */
  async entry(specifier: string): Promise<string | null> {
    const { folder } = this.origin;
    const file = await this.#file(specifier, folder, "import-statement");
    if (file !== null || isPath(specifier)) return file;
    return (await this.#package(specifier, folder, "import-statement"))?.path ?? null;
  }

  async find({ path, importer, kind }: OnResolveArgs): Promise<Found | null> {
    if (isBuiltin(path)) return { path, own: false };
    const name = path.startsWith("file:") ? fileURLToPath(path) : path;
    const from = dirname(importer);
    const running = runningCopy(name);
    if (running) return { path: running, own: false };
    if (!isPath(name)) return this.#package(name, from, kind);
    const file = await this.#file(name, from, kind);
    return file === null ? null : { path: file, own: !file.endsWith(".node") };
  }

  async read(file: string): Promise<Buffer> {
    return (await this.#committed(file)) ?? readFile(file);
  }

  async #file(name: string, from: string, kind: ImportKind): Promise<string | null> {
    const path = resolve(from, name);
    // TypeScript names a file by what it compiles to.
    const candidates = [...ENDINGS.map((ending) => path + ending), path.replace(/js$/, "ts")];
    for (const file of [...candidates, join(path, "package.json")]) this.lookedAt.add(file);
    if (isAbsolute(name) || !this.#inCommit(from)) return this.#ask(path, from, kind);
    for (const file of candidates) {
      if (await this.#committed(file)) return file;
    }
    const manifest = await this.#committed(join(path, "package.json"));
    const { main } = JSON.parse(manifest?.toString() ?? "{}") as { main?: string };
    return main && resolve(path, main) !== path ? this.#file(main, path, kind) : null;
  }

  async #package(name: string, from: string, kind: ImportKind): Promise<Found | null> {
    const theirs = ALWAYS_OURS.test(name) || this.#inCommit(from) ? null : await this.#ask(name, from, kind);
    if (theirs !== null) {
      // A package that the user has linked is edited in place, so it counts as the plugin's own code.
      const own = !theirs.includes(`${sep}node_modules${sep}`);
      for (const folder of own ? [from, dirname(theirs)] : []) this.lookedAt.add(manifestAbove(folder));
      return { path: theirs, own };
    }
    const ours = await this.#ask(name, OWN_FOLDER, kind);
    return ours === null ? null : { path: ours, own: false };
  }

  async #ask(name: string, resolveDir: string, kind: ImportKind): Promise<string | null> {
    const { path, errors } = await this.build.resolve(name, { resolveDir, kind, pluginData: DELEGATED });
    return errors.length === 0 ? path : null;
  }

  #inCommit(path: string): boolean {
    const { folder, readCommitted } = this.origin;
    return readCommitted !== undefined && (path + sep).startsWith(folder + sep);
  }

  async #committed(file: string): Promise<Buffer | null | undefined> {
    return this.#inCommit(file) ? this.origin.readCommitted?.(relative(this.origin.folder, file)) : null;
  }
}

function manifestAbove(folder: string): string {
  const file = join(folder, "package.json");
  return existsSync(file) || dirname(folder) === folder ? file : manifestAbove(dirname(folder));
}

function isPath(name: string): boolean {
  return /^\.\.?(\/|$)/.test(name) || isAbsolute(name);
}

/** `benchgate` means the copy that is running, whether or not one is installed near the plugin. */
function runningCopy(name: string): string | undefined {
  const entry = OWN_ENTRIES.get(name);
  if (!entry) return undefined;
  const dist = [OWN_FOLDER, dirname(OWN_FOLDER)].find((folder) => existsSync(join(folder, "testing.js")));
  return dist && join(dist, entry);
}
