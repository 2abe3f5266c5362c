import { existsSync } from "node:fs";
import { mkdir, readFile, rm, symlink } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { configForPath } from "@benchgate/job-file";
import { loadRegistry } from "@benchgate/platform";
import { SCHEMA_VERSION, usageError } from "@benchgate/task";
import { pluginFiles } from "./plugin-files.js";
import { writeAll, type InitOptions, type InitOutput } from "./write.js";

const ownRequire = createRequire(import.meta.url);

/** Writes a plugin and its test in `plugins/NAME` of the repository. */
export async function initPlugin(options: InitOptions & { kind: string; name: string }): Promise<InitOutput> {
  const { cwd, kind, name, force } = options;
  const root = packageAbove(dirname(fileURLToPath(import.meta.url)));
  const contents = pluginFiles(root, kind, name);
  const taken = (await loadRegistry({ cwd }))
    .list()
    .some(
      (entry) =>
        entry.kind.startsWith(kind.replace("cli-", "")) && [entry.name, ...entry.aliases].includes(name),
    );
  if (taken)
    throw usageError("bad-argument", `benchgate has its own ${kind} named ${name}. Choose another name.`);

  const { repositoryRoot } = await configForPath(cwd, undefined, cwd);
  const folder = join(repositoryRoot, "plugins", name);
  const shown = relative(cwd, folder) || ".";
  if (!force && existsSync(folder))
    throw usageError(
      "bad-path",
      `${shown} exists. Choose another name, or overwrite its files with --force.`,
    );

  const absent = ["benchgate", "zod"].filter((needed) => !resolves(needed, folder));
  const files = await writeAll(
    folder,
    {
      ...contents,
      "tsconfig.json": await readFile(join(root, "examples/plugins/tsconfig.json"), "utf8"),
      "package.json": `${JSON.stringify({ private: true, type: "module", main: "index.ts" }, null, 2)}\n`,
      ".gitignore": "node_modules/\n",
    },
    options,
  );
  for (const needed of absent) await link(needed, needed === "benchgate" ? root : folderOf(needed), folder);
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

function folderOf(name: string): string {
  return dirname(ownRequire.resolve(`${name}/package.json`));
}

async function link(name: string, target: string, folder: string): Promise<void> {
  const path = join(folder, "node_modules", name);
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { force: true });
  await symlink(target, path);
}
