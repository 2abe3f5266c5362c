import { createWriteStream } from "node:fs";
import { copyFile, mkdir, mkdtemp, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import {
  type BuildContext,
  type ContextEntry,
  contextFilter,
  ifExists,
  readInstructions,
  taskError,
} from "@benchgate/task";
import { type DockerfileSource, packEntries } from "../../shared/index.js";

/**
 * Daytona drops a context's empty folders and makes empty files of its links, and the SDK knows no
 * `.dockerignore`. So it gets this archive, which a stage of the build unpacks.
 */
export const ARCHIVE = "context.tar";
/** What `ADD` reads lies in this folder too. */
export const LOOSE = "files";

/** Makes the folder that the SDK uploads, unless it is there. */
export async function stageContext(
  source: DockerfileSource,
  context: BuildContext,
  folder: string,
): Promise<void> {
  const loose = looseFiles(source.dockerfile, context);
  if (await ifExists(stat(folder))) return;
  await mkdir(dirname(folder), { recursive: true });
  const draft = await mkdtemp(join(dirname(folder), `.${basename(folder)}-`));
  try {
    await pipeline(packEntries(source.context, context.entries), createWriteStream(join(draft, ARCHIVE)));
    for (const { path } of loose) {
      await mkdir(dirname(join(draft, LOOSE, path)), { recursive: true });
      await copyFile(join(source.context, path), join(draft, LOOSE, path));
    }
    await rename(draft, folder);
  } catch (error) {
    // Another process may have been quicker.
    if (!(await ifExists(stat(folder)))) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

function looseFiles(path: string, { dockerfile, entries }: BuildContext): ContextEntry[] {
  const adding = readInstructions(dockerfile).instructions.filter(
    ({ keyword, heredocs }) => ["FROM", "ARG", "ENV", "ADD"].includes(keyword) && heredocs.length === 0,
  );
  const isAdded = contextFilter(adding.map(({ text }) => text).join("\n"), null);
  const added = entries.filter((entry) => isAdded(entry.path));
  const parents = new Set(added.map((entry) => dirname(entry.path)));
  const lost = added.find(({ type, path }) => type === "link" || (type === "folder" && !parents.has(path)));
  if (!lost) return added.filter(({ type }) => type === "file");
  const what = `${lost.type === "link" ? "the link" : "the empty folder"} ${lost.path}`;
  throw taskError("unsupported", `${path}: the daytona provider cannot ADD ${what}. Use COPY.`);
}
