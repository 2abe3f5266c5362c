import { access, constants, mkdir } from "node:fs/promises";
import { codeOf, messageOf, usageError } from "@benchgate/task";

/** Makes `BENCHGATE_HOME`, or a folder in it, and says what to do if it cannot be written to. */
export async function requireHome(home: string, folder = home): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    if (codeOf(error) === "ENOSPC") throw error;
    const message = `Cannot write to ${home} (${messageOf(error)}). Set BENCHGATE_HOME to a folder of yours.`;
    throw usageError("bad-path", message);
  }
}
