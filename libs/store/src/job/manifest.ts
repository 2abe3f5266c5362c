import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { configSchema } from "@benchgate/config";
import { ifExists, messageOf, SCHEMA_VERSION, usageError, writeJsonAtomic } from "@benchgate/task";
import { z } from "zod";
import type { JobRequest } from "./request.js";

export const MANIFEST_FILE = "benchgate.json";

const byName = z.record(z.string(), z.string());

const manifestSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  runId: z.uuid(),
  startedAt: z.iso.datetime(),
  /** The provider that the job runs on, never `auto`. */
  sandbox: z.string(),
  /** Where its workers are, if it has any. */
  fleet: z.record(z.string(), z.unknown()).optional(),
  request: z.looseObject({
    tasks: z.array(
      z.object({ dir: z.string(), dataset: z.string().optional(), foreign: z.boolean().optional() }),
    ),
    allowedVariables: z.array(z.string()).optional(),
    cwd: z.string(),
    agents: z.array(z.looseObject({ agent: z.string(), model: z.string().nullable() })),
    attempts: z.int().positive(),
    config: configSchema,
    repositoryRoot: z.string(),
  }),
  /** By the task's folder. Null for a task that does not load. */
  digests: z.record(z.string(), z.string().nullable()),
  outside: z.object({ images: byName, variables: byName, endpoints: byName, verifiers: byName.optional() }),
  /** The variables that foreign tasks asked for, and did not get. */
  withheld: z.array(z.string()).readonly().default([]),
  /** Added to as trials are scored. */
  tags: byName.default({}),
});

/** What a job folder holds for `resume`. It is written before anything else. */
export type Manifest = Omit<z.infer<typeof manifestSchema>, "schemaVersion" | "request"> & {
  request: JobRequest;
};

/** Digests of what a job's scores rest on outside its request and its tasks. Of plugins' verifiers, their versions. */
export type Outside = Manifest["outside"];

/** The ids of images, by the names that tasks ask for them by. Workers may have several for a name, with spaces between. */
export type Tags = Readonly<Manifest["tags"]>;

export function writeManifest(jobDir: string, manifest: Manifest): Promise<void> {
  return writeJsonAtomic(join(jobDir, MANIFEST_FILE), { schemaVersion: SCHEMA_VERSION, ...manifest });
}

/** Null if the folder holds none. */
export async function readManifest(jobDir: string): Promise<Manifest | null> {
  const file = join(jobDir, MANIFEST_FILE);
  const text = await ifExists(readFile(file, "utf8"));
  if (text === null) return null;
  const refuse = (cause: string): Error => usageError("bad-job", `${file} ${cause}`);
  let stored: unknown;
  try {
    stored = JSON.parse(text);
  } catch (error) {
    throw refuse(`is damaged (${messageOf(error)}). Restore it, or start a new job.`);
  }
  const version = z.object({ schemaVersion: z.number() }).safeParse(stored).data?.schemaVersion ?? 0;
  if (version > SCHEMA_VERSION) throw refuse("was written by a newer benchgate. Upgrade to resume it.");
  const { data, error } = manifestSchema.safeParse(stored);
  if (error) throw refuse(`is damaged. Restore it, or start a new job.\n${z.prettifyError(error)}`);
  return data as unknown as Manifest;
}
