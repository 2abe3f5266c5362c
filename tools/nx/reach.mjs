// Which files a file names, found by reading its text. Naming too many costs only a cache miss.
import { existsSync, readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";

const ALIAS = /"@benchgate\/([\w-]+)"/g;
const SUPPORT = /"#test\/([\w/-]+)"/g;
/** An import, or a path such as that in `join(import.meta.dirname, "../samples")`. */
const RELATIVE = /["`]((?:\.\.?\/)+\w[\w./-]*)/g;

const found = (text, pattern) => [...text.matchAll(pattern)].map(([, match]) => match);

/** Paths are from the workspace's root. It reads each file once. */
export class Reach {
  #named = new Map();

  constructor(root) {
    this.root = root;
  }

  /** The files and folders that one file names. */
  namedBy(file) {
    if (!this.#named.has(file)) this.#named.set(file, /\.(ts|mjs)$/.test(file) ? this.#read(file) : []);
    return this.#named.get(file);
  }

  /** These files, and all that they name, directly or through other files. */
  from(files) {
    const reached = new Set(files);
    for (const file of reached) for (const next of this.namedBy(file)) reached.add(next);
    return [...reached];
  }

  isFolder(path) {
    return statSync(join(this.root, path)).isDirectory();
  }

  #read(file) {
    const text = readFileSync(join(this.root, file), "utf8");
    return [
      ...found(text, ALIAS).map((name) => `libs/${name}/src/index.ts`),
      ...found(text, SUPPORT).map((name) => `test/support/${name}.ts`),
      ...found(text, RELATIVE).map((path) => posix.join(posix.dirname(file), path).replace(/\/$/, "")),
    ]
      .flatMap((path) => [path, path.replace(/\.js$/, ".ts")])
      .filter((path) => !path.startsWith("..") && existsSync(join(this.root, path)));
  }
}
