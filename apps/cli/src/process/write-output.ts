import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Failure } from "@benchgate/platform";

/** Writes a file that a flag asks for. A failure is returned, so that the command's result is still shown. */
export async function writeOutput(flag: string, file: string, content: string): Promise<Failure | null> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, content);
    return null;
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    return {
      kind: "bad-path",
      owner: "usage",
      message: `Cannot write ${flag} ${JSON.stringify(file)}: ${cause}`,
    };
  }
}
