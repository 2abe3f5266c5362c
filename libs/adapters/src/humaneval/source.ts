import { mkdtemp, readdir, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pinnedWheel, unpackArchive } from "@benchgate/kit";
import type { Services } from "@benchgate/registry";
import { ifExists, usageError } from "@benchgate/task";
import { readText, type TextFile } from "./json-lines.js";
import { RELEASE } from "./problems.js";

const WHEEL = {
  requirement: `human-eval==${RELEASE}`,
  file: `human_eval-${RELEASE}-py3-none-any.whl`,
  sha256: "b4e2844c8655a2db4780f6092834cb6ab15c130c56ba0516b15028ccc413dbce",
};
const IN_PACKAGE = "data/HumanEval.jsonl.gz";
const IN_WHEEL = `human_eval/${IN_PACKAGE}`;

/** The text of the problems file that a source is or holds. */
export async function readSource(
  services: Services,
  source: string | null,
  signal: AbortSignal,
): Promise<TextFile> {
  const path = source ?? (await pinnedWheel(services, WHEEL, signal));
  if ((await ifExists(stat(path)))?.isDirectory()) return readText(await findProblems(path));
  return path.endsWith(".whl") ? readText(path, readFromWheel) : readText(path);
}

async function readFromWheel(wheel: string): Promise<Uint8Array> {
  const dir = await mkdtemp(join(tmpdir(), "benchgate-wheel-"));
  try {
    await unpackArchive(wheel, dir);
    const bytes = await ifExists(readFile(join(dir, IN_WHEEL)));
    if (!bytes) throw new Error(`it has no ${IN_WHEEL}`);
    return bytes;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** In a checkout, the package's folder, `site-packages` or a virtual environment. */
async function findProblems(dir: string): Promise<string> {
  const pythons = (await ifExists(readdir(join(dir, "lib")))) ?? [];
  const places = [
    IN_PACKAGE,
    IN_WHEEL,
    ...pythons.sort().map((name) => join("lib", name, "site-packages", IN_WHEEL)),
  ];
  for (const place of places) if (await ifExists(stat(join(dir, place)))) return join(dir, place);
  const message = `${dir} has no ${IN_PACKAGE}. Give a checkout of human-eval, its installed package, its wheel or a problems file.`;
  throw usageError("invalid-source", message);
}
