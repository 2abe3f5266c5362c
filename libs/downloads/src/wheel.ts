import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Services } from "@benchgate/registry";
import { ifExists, infrastructureError, messageOf, tailOf } from "@benchgate/task";
import { downloadsFolder } from "./cache.js";

export interface PinnedWheel {
  /** Such as `human-eval==1.0.3`. */
  requirement: string;
  /** The wheel's file name. */
  file: string;
  sha256: string;
}

const PIP = "-m pip download --quiet --no-input --no-deps --only-binary=:all: --require-hashes -r pin.txt";

/** The wheel's path in the cache. pip knows the user's index and checks the hash, and none of the wheel's code runs. */
export async function pinnedWheel(
  services: Services,
  pin: PinnedWheel,
  signal: AbortSignal,
): Promise<string> {
  const folder = join(downloadsFolder(services), "wheels", pin.sha256.slice(0, 16));
  const path = join(folder, pin.file);
  if (await ifExists(stat(path))) return path;
  await mkdir(folder, { recursive: true });
  const draft = await mkdtemp(join(folder, ".part-"));
  try {
    await writeFile(join(draft, "pin.txt"), `${pin.requirement} --hash=sha256:${pin.sha256}\n`);
    await promisify(execFile)("python3", PIP.split(" "), { cwd: draft, env: services.env, signal });
    await rename(join(draft, pin.file), path);
    return path;
  } catch (error) {
    signal.throwIfAborted();
    const message = `Cannot download ${pin.requirement}. Check that python3 has pip and reaches its index, or give a source.\n${tailOf(messageOf(error))}`;
    throw infrastructureError("download-failed", message, error);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
