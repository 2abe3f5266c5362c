// `npm run generate -- KIND NAME`: what `benchgate init plugin` writes, as an Nx generator.
import { createRequire } from "node:module";
import { join } from "node:path";
import { joinPathFragments, logger } from "@nx/devkit";
import { buildSync } from "esbuild";

const root = join(import.meta.dirname, "../..");

/** Nx cannot load the source's TypeScript itself. */
function sourceModule(file) {
  const [{ text }] = buildSync({
    ...{ absWorkingDir: root, entryPoints: [file], tsconfig: "tsconfig.base.json" },
    ...{ bundle: true, write: false, platform: "node", logLevel: "error" },
  }).outputFiles;
  const module = {};
  new Function("module", "require", text)(module, createRequire(import.meta.url));
  return module.exports;
}

export default function generatePlugin(tree, { kind, name, directory = "plugins" }) {
  const files = sourceModule("apps/cli/src/init/plugin-files.ts").pluginFiles(root, kind, name);
  const folder = joinPathFragments(directory, name);
  if (tree.exists(folder)) throw new Error(`${folder} exists. Choose another name.`);
  for (const [file, text] of Object.entries(files)) tree.write(joinPathFragments(folder, file), text);
  return () => logger.info(`Test it with: npm run build && node --test ${folder}/index.test.mjs`);
}
