import { readFile, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { configForPath, parseJobFile } from "@benchgate/job-file";
import { MANIFEST_FILE } from "@benchgate/store";
import { SCHEMA_VERSION, existingPath } from "@benchgate/task";
import { configSubject, jobSubject, originOfFile, recordTrust } from "@benchgate/trust";
import { z } from "zod";
import { builtInRegistry, type Platform } from "../compose.js";
import { withContext, type CallOptions } from "./call.js";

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
export async function trust(platform: Platform, options: TrustOptions): Promise<TrustOutput> {
  const { cwd, services } = platform;
  const path = await existingPath(cwd, options.path ?? ".", "The path");
  const read = await readSubject(path, cwd);
  const file = read ? read.file : path;
  const origin = file === undefined ? null : await originOfFile(platform, file, options);
  if (file === undefined || !origin)
    return { schemaVersion: SCHEMA_VERSION, file: file ?? null, trusted: [] };

  const subject = read
    ? await configSubject(
        { file, config: read.config, root: read.repositoryRoot },
        origin,
        builtInRegistry(services).list(),
      )
    : jobSubject(file, origin);
  await withContext(platform, options, () => recordTrust(subject, services.home));
  const trusted = subject.risks.map(({ name, files }) => ({ name, files: [...files.keys()] }));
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
    try {
      parseJobFile(bytes, path, {});
    } catch {
      throw notConfig;
    }
    return null;
  });
}
