import { createRequire, SourceMap, type SourceMapPayload } from "node:module";
import { basename, dirname, extname, isAbsolute, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { decodeText, digestOf, sha256 } from "@benchgate/task";
import {
  build,
  transform,
  type Message,
  type OnLoadResult,
  type OnResolveResult,
  type PluginBuild,
} from "esbuild";
import { DELEGATED, Imports } from "./imports.js";
import type { PluginFiles, PluginOrigin } from "./origin.js";
import { packageVersions } from "./package-versions.js";

const ENTRY = "benchgate-plugin";
const TARGET = `node${process.versions.node}`;
/** The user's tsconfig.json is not read, so a plugin compiles the same from a commit as from a folder. */
const tsconfigRaw = { compilerOptions: { experimentalDecorators: true } };
const FINDS_FILES =
  /import\.meta|__dirname|__filename|createRequire|\b(import|require)\((?!\s*("[^"]*"|'[^']*')\s*\))/;

export interface Compiled {
  /** One ES module, which runs from any folder. */
  code: string;
  /** Of its own files, and of the versions of the packages that they need. Where it lies does not count. */
  digest: string;
  /** The name and line of the file that a place in `code` comes from. Lines and columns count from 1. */
  placeOf: (line: number, column: number) => string | null;
  sources: () => PluginFiles;
}

/** Compiles a plugin's TypeScript or JavaScript, with the files that it imports. */
export async function compile(specifier: string, origin: PluginOrigin): Promise<Compiled> {
  const compilation = new Compilation(specifier, origin);
  const { outputFiles } = await build({
    entryPoints: [ENTRY],
    plugins: [{ name: "benchgate", setup: (hooks) => compilation.attach(hooks) }],
    absWorkingDir: origin.folder,
    ...{ bundle: true, write: false, format: "esm", platform: "node", target: TARGET, logLevel: "silent" },
    ...{ outfile: "plugin.mjs", sourcemap: "external", sourcesContent: false },
    // Packages are found as Node finds them.
    ...{ conditions: [], mainFields: ["main"], tsconfigRaw },
  }).catch((error: unknown) => {
    const [first] = (error as { errors?: Message[] }).errors ?? [];
    if (!first) throw error;
    const place = first.location ? `${first.location.file}:${first.location.line}: ` : "";
    throw new Error(place + first.text, { cause: error });
  });
  const output = (ending: string): string =>
    outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  const placeOf = (line: number, column: number): string | null => {
    // The preamble is one line.
    const entry = new SourceMap(JSON.parse(output(".map")) as SourceMapPayload).findEntry(
      line - 2,
      column - 1,
    );
    return "originalSource" in entry ? `${basename(entry.originalSource)}:${entry.originalLine + 1}` : null;
  };
  return {
    code: compilation.preamble() + output(".mjs"),
    digest: compilation.digest(),
    placeOf,
    sources: () => compilation.sources(),
  };
}

class Compilation {
  #entry = "";
  #usesTsyringe = false;
  readonly #files = new Map<string, Buffer>();
  readonly #lookedAt = new Set<string>();
  /** How each package is imported, by the file that this leads to. */
  readonly #packages = new Map<string, string>();

  constructor(
    private readonly specifier: string,
    private readonly origin: PluginOrigin,
  ) {}

  attach(hooks: PluginBuild): void {
    const imports = new Imports(this.origin, hooks, this.#lookedAt);
    hooks.onResolve({ filter: /^/ }, async (request): Promise<OnResolveResult | null> => {
      if (request.pluginData === DELEGATED) return null;
      if (request.kind === "entry-point") {
        this.#entry = (await imports.entry(this.specifier)) ?? "";
        return this.#entry ? { path: this.#entry } : this.#missing("No such file or package is found");
      }
      const found = await imports.find(request);
      if (found?.own) return { path: found.path };
      const lazy = request.kind !== "import-statement";
      if (!found && !lazy) return this.#missing(`It imports ${request.path}, which is not found`);
      // What is imported on demand may be missing until then.
      const path = found?.path ?? join(dirname(request.importer), "node_modules", request.path);
      if (!isAbsolute(path)) return { path, external: true };
      if (found) this.#packages.set(path, request.path);
      this.#usesTsyringe ||= request.path === "tsyringe";
      return { path: request.kind.startsWith("require") ? path : pathToFileURL(path).href, external: true };
    });
    hooks.onLoad({ filter: /^/ }, async ({ path }) => {
      const bytes = await imports.read(path);
      this.#files.set(path, bytes);
      return load(path, decodeText(bytes), relative(this.origin.folder, path));
    });
  }

  preamble(): string {
    const polyfill = pathToFileURL(createRequire(import.meta.url).resolve("reflect-metadata")).href;
    return [
      this.#usesTsyringe ? `import ${JSON.stringify(polyfill)};` : "",
      `const require = process.getBuiltinModule("module").createRequire(${JSON.stringify(this.#entry)});\n`,
    ].join("");
  }

  digest(): string {
    const files = [...this.#files].map(
      ([path, bytes]) => `${relative(dirname(this.#entry), path)} ${sha256(bytes)}`,
    );
    return digestOf([files.sort(), packageVersions(this.#packages)]);
  }

  sources(): PluginFiles {
    const addOns = [...this.#packages.keys()].filter((path) => path.endsWith(".node"));
    return {
      entry: this.#entry,
      files: [...this.#files.keys(), ...addOns],
      lookedAt: [...this.#lookedAt],
      findsFiles: [...this.#files.values()].some((bytes) => FINDS_FILES.test(bytes.toString())),
    };
  }

  #missing(problem: string): OnResolveResult {
    const advice = this.origin.readCommitted
      ? "A gate takes files from the base branch, and packages from where benchgate is installed."
      : "Check the path, or install the package.";
    return { errors: [{ text: `${problem}. ${advice}` }] };
  }
}

/** A compiled file still knows where it lies, so it finds the data beside it. */
async function load(path: string, text: string, shown: string): Promise<OnLoadResult> {
  const ending = extname(path);
  if (ending === ".json") return { contents: text, loader: "json" };
  if (!/^(\.[cm]?[jt]s)?$/.test(ending)) return { contents: text, loader: "text" };
  const places = {
    "import.meta.url": pathToFileURL(path).href,
    "import.meta.filename": path,
    "import.meta.dirname": dirname(path),
    __filename: path,
    __dirname: dirname(path),
  };
  try {
    const { code } = await transform(text, {
      loader: ending.endsWith("ts") ? "ts" : "js",
      define: Object.fromEntries(Object.entries(places).map(([key, value]) => [key, JSON.stringify(value)])),
      ...{ sourcefile: shown, sourcemap: "inline", target: TARGET, platform: "node", tsconfigRaw },
    });
    return { contents: code, loader: "js" };
  } catch (error) {
    const { errors } = error as { errors?: Message[] };
    if (!errors) throw error;
    return { errors };
  }
}
