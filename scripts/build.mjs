// Bundles the workspace's projects into dist/, or the given folder. Most packages from the registry stay outside.
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const { version, dependencies, peerDependencies } = JSON.parse(
  readFileSync(join(root, "package.json"), "utf8"),
);
// Nearly every command needs these, and as 450 separate files they would take most of its start-up.
const inlined = [
  "@exodus/bytes",
  "commander",
  "fastest-levenshtein",
  "inversify",
  "ipaddr.js",
  "jsonc-parser",
  "lru-cache",
  "p-limit",
  "parse-json",
  "picomatch",
  "shlex",
  "smol-toml",
  "toml-eslint-parser",
  "yaml",
  "zod",
];
const alias = {
  // The same libraries as ES modules, of which only what is used stays.
  "jsonc-parser": "./node_modules/jsonc-parser/lib/esm/main.js",
  yaml: "./node_modules/yaml/browser/index.js",
  "reflect-metadata/lite": "./node_modules/reflect-metadata/ReflectLite.js",
};
// Through the object `z`, all of Zod would stay in the bundle, with its 50 languages. A namespace can be pruned.
const pruneZod = {
  name: "prune-zod",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/^import \{ z \} from "zod"/m, 'import * as z from "zod"'),
      loader: "ts",
    })),
};
// An ES module has no `require`, with which an inlined CommonJS package asks for Node's own modules.
const requireBuiltIns = {
  name: "require-built-ins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "require-call" ? { path, namespace: "built-in" } : null,
    );
    onLoad({ filter: /^/, namespace: "built-in" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));
  },
};
const outdir = resolve(root, process.argv[2] ?? "dist");

// The report's script and style run in a browser, so the bundle holds them as text.
const html = join(root, "libs/report/src/html");
const page = await build({
  ...JSON.parse(readFileSync(join(html, "bundling.json"), "utf8")),
  absWorkingDir: html,
});
const [script, style] = page.outputFiles.map(({ text }) => text);

rmSync(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: {
    cli: "apps/cli/src/main.ts",
    action: "apps/action/src/main.ts",
    remote: "apps/cli/src/remote.ts",
    index: "libs/platform/src/library.ts",
    workflows: "libs/fleet/src/workflows/index.ts",
    kit: "libs/kit/src/index.ts",
    testing: "libs/testing/src/index.ts",
  },
  outdir,
  chunkNames: "chunks/[name]-[hash]",
  tsconfig: "tsconfig.base.json",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !inlined.includes(name)),
  alias,
  plugins: [pruneZod, requireBuiltIns],
  define: {
    BENCHGATE_VERSION: JSON.stringify(version),
    // From the folder of the chunks.
    BENCHGATE_GRAMMARS: JSON.stringify("../grammars/"),
    BENCHGATE_PAGE: JSON.stringify(JSON.stringify({ script, style })),
  },
  logLevel: "warning",
});

// The grammars' packages would compile native code when installed, so only their WebAssembly is shipped.
for (const name of ["tree-sitter-bash", "tree-sitter-python"]) {
  const folder = join(root, "node_modules", name);
  cpSync(join(folder, `${name}.wasm`), join(outdir, "grammars", `${name}.wasm`));
  cpSync(join(folder, "LICENSE"), join(outdir, "grammars", `${name}.LICENSE`));
}
