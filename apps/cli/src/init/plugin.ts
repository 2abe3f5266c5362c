import { existsSync } from "node:fs";
import { mkdir, readFile, rm, symlink } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { configForPath } from "@benchgate/job-file";
import { loadRegistry } from "@benchgate/platform";
import { SCHEMA_VERSION, usageError } from "@benchgate/task";
import { pluginFiles } from "./plugin-files.js";
import { requireNew, writeAll, type InitOptions, type InitOutput } from "./write.js";

const ownRequire = createRequire(import.meta.url);

/** Writes a plugin and its test in `plugins/NAME` of the repository. */
export async function initPlugin(options: InitOptions & { kind: string; name: string }): Promise<InitOutput> {
  const { cwd, kind, name } = options;
  const root = packageAbove(dirname(fileURLToPath(import.meta.url)));
  const contents = pluginFiles(root, kind, name);
  const builtIns = (await loadRegistry({ cwd })).list();
  const ofKind = builtIns.filter((entry) => entry.kind.startsWith(kind.replace("cli-", "")));
  if (ofKind.some((entry) => entry.name === name || entry.aliases.includes(name)))
    throw usageError("bad-argument", `benchgate has its own ${kind} named ${name}. Choose another name.`);

  const { repositoryRoot } = await configForPath(cwd, undefined, cwd);
  const folder = join(repositoryRoot, "plugins", name);
  const shown = requireNew(folder, options);
  const absent = ["benchgate", "zod"].filter((needed) => !resolves(needed, folder));
  const setUp = {
    "tsconfig.json": await readFile(join(root, "examples/plugins/tsconfig.json"), "utf8"),
    "package.json": `${JSON.stringify({ private: true, type: "module", main: "index.ts" }, null, 2)}\n`,
    ".gitignore": "node_modules/\n",
  };
  const files = await writeAll(folder, { ...contents, ...setUp }, options);
  for (const needed of absent) await link(needed, root, folder);
  const notices = [
    ...(absent.length > 0
      ? [`For the test and your editor, ${shown}/node_modules links to this copy's ${absent.join(" and ")}.`]
      : []),
    `Test it with: node --test ${join(shown, "index.test.mjs")}`,
    `Load it with --plugin ./${shown}, or in benchgate.yaml with: plugins: [./plugins/${name}]`,
    "Until that is on the default branch, accept it with: benchgate trust",
  ];
  return { schemaVersion: SCHEMA_VERSION, files, secrets: [], notices };
}

function packageAbove(folder: string): string {
  const isRoot = existsSync(join(folder, "package.json")) || dirname(folder) === folder;
  return isRoot ? folder : packageAbove(dirname(folder));
}

/** As an ES module finds it, which is never through `NODE_PATH`. */
function resolves(name: string, folder: string): boolean {
  return (
    existsSync(join(folder, "node_modules", name)) ||
    (dirname(folder) !== folder && resolves(name, dirname(folder)))
  );
}

async function link(name: string, root: string, folder: string): Promise<void> {
  const target = name === "benchgate" ? root : dirname(ownRequire.resolve(`${name}/package.json`));
  const path = join(folder, "node_modules", name);
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { force: true });
  await symlink(target, path);
}
