import { readFile, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { configForPath, readJobFile } from "@benchgate/job-file";
import { tokens } from "@benchgate/registry";
import { MANIFEST_FILE } from "@benchgate/store";
import { SCHEMA_VERSION, existingPath } from "@benchgate/task";
import { Trust } from "@benchgate/trust";
import { z } from "zod";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";

export interface TrustOptions extends Pick<CallOptions, "signal" | "onEvent"> {
  /** A configuration, a job file, or a folder, which stands for its `benchgate.yaml`. The default is the current folder. */
  path?: string;
}

export const trustOutputSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  file: z.string().nullable().describe("Null if the folder has no configuration"),
  trusted: z
    .array(z.object({ name: z.string(), files: z.array(z.string()).describe("From the repository's root") }))
    .describe("The plugins and settings that were accepted. Empty if nothing needs trust"),
});
export type TrustOutput = z.infer<typeof trustOutputSchema>;

/** Records the digests of a file's plugins and risky settings. It runs no plugin. */
export async function trust(instance: Container, options: TrustOptions): Promise<TrustOutput> {
  const cwd = instance.get(tokens.cwd);
  const path = await existingPath(cwd, options.path ?? ".", "The path");
  const read = await readSubject(path, cwd);
  const file = read ? read.file : path;
  if (file === undefined) return { schemaVersion: SCHEMA_VERSION, file: null, trusted: [] };
  const config = read && { config: read.config, root: read.repositoryRoot };
  const trusted = await withCall(instance, options, (call, { signal }) =>
    call.get(Trust).accept(file, config, { signal }),
  );
  return { schemaVersion: SCHEMA_VERSION, file, trusted };
}

/** The configuration that a path stands for, or null if it is a job's file. */
async function readSubject(
  path: string,
  cwd: string,
): Promise<Awaited<ReturnType<typeof configForPath>> | null> {
  if ((await stat(path)).isDirectory()) return configForPath(path, undefined, cwd);
  if (basename(path) === MANIFEST_FILE) return null;
  return configForPath(dirname(path), path, cwd).catch(async (notConfig: unknown) => {
    const bytes = await readFile(path);
    await readJobFile(bytes, path, {}).catch(() => {
      throw notConfig;
    });
    return null;
  });
}
