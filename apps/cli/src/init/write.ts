import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { codeOf, messageOf, SCHEMA_VERSION, usageError } from "@benchgate/task";
import { z } from "zod";

export const initOutputSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  files: z.array(
    z.object({
      path: z.string().describe("Relative to the current folder"),
      status: z.enum(["written", "kept"]),
    }),
  ),
  secrets: z.array(z.object({ name: z.string(), purpose: z.string() })).describe("What the workflow reads"),
  notices: z.array(z.string()).describe("What is left to do"),
});
export type InitOutput = z.infer<typeof initOutputSchema>;

export interface InitOptions {
  cwd: string;
  /** Overwrites files that exist. */
  force?: boolean;
}

/** How to name a folder that is to be new. It throws if the folder exists, unless that is forced. */
export function requireNew(folder: string, { cwd, force }: InitOptions): string {
  const shown = relative(cwd, folder) || ".";
  if (force || !existsSync(folder)) return shown;
  throw usageError("bad-path", `${shown} exists. Choose another name, or overwrite its files with --force.`);
}

export async function writeAll(
  folder: string,
  contents: Readonly<Record<string, string>>,
  { cwd, force }: InitOptions,
): Promise<InitOutput["files"]> {
  const files: InitOutput["files"] = [];
  for (const [name, content] of Object.entries(contents)) {
    const file = join(folder, name);
    const status = await write(file, content, force).catch((error: unknown) => {
      throw usageError("bad-path", `Cannot write ${file}: ${messageOf(error)}`, error);
    });
    files.push({ path: relative(cwd, file), status });
  }
  return files;
}

async function write(file: string, content: string, force = false): Promise<"written" | "kept"> {
  await mkdir(dirname(file), { recursive: true });
  if (force) await rm(file, { force: true });
  try {
    await writeFile(file, content, { flag: "wx", mode: file.endsWith(".sh") ? 0o777 : 0o666 });
    return "written";
  } catch (error) {
    if (codeOf(error) === "EEXIST") return "kept";
    throw error;
  }
}
