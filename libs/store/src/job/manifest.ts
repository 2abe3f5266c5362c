import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { configSchema } from "@benchgate/config";
import { ifExists, messageOf, SCHEMA_VERSION, usageError, writeJsonAtomic } from "@benchgate/task";
import { z } from "zod";
import type { JobRequest } from "./request.js";

export const MANIFEST_FILE = "benchgate.json";

/** What a job folder holds for `resume`. It is written before anything else. */
export interface Manifest {
  runId: string;
  startedAt: string;
  /** The provider that the job runs on, never `auto`. */
  sandbox: string;
  /** Where its workers are, if it has any. */
  fleet?: Readonly<Record<string, unknown>>;
  request: JobRequest;
  /** By the task's folder. Null for a task that does not load. */
  digests: Readonly<Record<string, string | null>>;
  outside: Outside;
  /** The variables that foreign tasks asked for, and did not get. */
  withheld: readonly string[];
  /** The images' ids, added as trials are scored. */
  tags: Tags;
}

const digests = z.record(z.string(), z.string());
const manifestSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  runId: z.uuid(),
  startedAt: z.iso.datetime(),
  sandbox: z.string(),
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
  digests: z.record(z.string(), z.string().nullable()),
  outside: z.object({
    images: digests,
    variables: digests,
    endpoints: digests,
    verifiers: digests.optional(),
  }),
  withheld: z.array(z.string()).default([]),
  tags: z.record(z.string(), z.string()).default({}),
});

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

/** Digests of what a job's scores rest on outside its request and its tasks, each by name. */
export type Outside = Readonly<
  Record<"images" | "variables" | "endpoints", Readonly<Record<string, string>>>
> & {
  /** The versions of plugins' verifiers. */
  readonly verifiers?: Readonly<Record<string, string>>;
};

/** The ids of images, by the names that tasks ask for them by. Workers may have several for a name, with spaces between. */
export type Tags = Readonly<Record<string, string>>;
