import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import {
  auditOutputSchema,
  codeOf,
  configurationOf,
  gateOutputSchema,
  messageOf,
  parityOutputSchema,
  parseJson,
  someOf,
  trialSchema,
  usageError,
  type GateOutput,
  type Results,
  type Trial,
} from "@benchgate/task";
import { z } from "zod";
import { readManifest } from "../job/manifest.js";
import { entriesOf, pause, readCapped } from "./files.js";
import { fromHarbor, harborResultSchema, type HarborResult } from "./harbor-trials.js";

const RESULT_MIB = 256;
const RESTORE = "Restore it, or run the command that wrote it again.";

const jobSchema = z.object({ finished_at: z.string().nullish(), n_total_trials: z.int() });
const trialResultSchema = z.object({ benchgate: trialSchema });

export interface Folder {
  results: Results;
  /** Trials' folders, by name. A name in a result is never used as a path. */
  trialDirs: ReadonlyMap<string, string>;
}

/** Reads a job folder, ours or Harbor's, the folder of a gate or an audit, or a parity folder. */
export async function readFolder(dir: string, signal?: AbortSignal): Promise<Folder> {
  const name = basename(dir);
  const trialless = { name, trials: [], unfinished: null };
  const record = join(dir, "parity.json");
  const parity = readJson(record, RESTORE);
  if (parity) {
    const output = validate(parityOutputSchema, parity, record, RESTORE);
    const { comparisons, total } = output;
    const unfinished =
      comparisons.length < total ? notFinished("parity run", comparisons.length, total) : null;
    return { results: { ...trialless, kind: "parity", output, unfinished }, trialDirs: new Map() };
  }

  const file = join(dir, "result.json");
  const document = readJson(file, RESTORE);
  if (!document) refuseFolderOfJobs(dir);
  if (!document || "trial_name" in document) {
    throw usageError(
      "bad-path",
      `${dir} ${document ? "is one trial" : "holds no result.json or parity.json"}. Give a job's folder, such as jobs/NAME, the folder of a gate or an audit, or a parity folder.`,
    );
  }
  if ("runId" in document) return readGate(validate(gateOutputSchema, document, file, RESTORE), dir, signal);
  if ("runDir" in document) {
    const output = validate(auditOutputSchema, document, file, RESTORE);
    return { results: { ...trialless, kind: "audit", output }, trialDirs: new Map() };
  }
  const job = validate(jobSchema, document, file, RESTORE);
  const trialDirs = foldersIn(dir);
  const trials = await readTrials(trialDirs, signal);
  const complete = Boolean(job.finished_at) && trials.length >= job.n_total_trials;
  const unfinished = complete ? null : notFinished("job", trials.length, job.n_total_trials);
  // Harbor's jobs have no manifest. Only `resume` needs it, so a damaged one stops no report.
  const manifest = await readManifest(dir).catch(() => null);
  const configuration = manifest ? configurationOf(manifest.request.configFile) : undefined;
  return { results: { kind: "job", name, trials, unfinished, configuration }, trialDirs };
}

export async function readGate(output: GateOutput, dir: string, signal?: AbortSignal): Promise<Folder> {
  const trialDirs = foldersIn(join(dir, "job"));
  // A gate that runs, or was killed, has its trials only in its job.
  const trials =
    output.finishedAt === null
      ? await readTrials(trialDirs, signal)
      : output.tasks.flatMap((task) => task.trials);
  return { results: { kind: "gate", name: basename(dir), output, trials, unfinished: null }, trialDirs };
}

function refuseFolderOfJobs(dir: string): void {
  const jobs = [...foldersIn(dir)].filter(([, path]) => existsSync(join(path, "result.json")));
  const names = jobs.map(([name]) => name).filter((name) => !/__\w{7}$/.test(name));
  if (names.length > 0)
    throw usageError(
      "bad-path",
      `${dir} is a folder of jobs. Give one of its folders: ${someOf(names.sort().reverse(), 10)}.`,
    );
}

function notFinished(what: string, done: number, total: number): string {
  return `The ${what} is not complete: ${done} of ${total} results are there, and the figures cover only those.`;
}

function foldersIn(dir: string): Map<string, string> {
  const folders = entriesOf(dir).filter((entry) => entry.isDirectory());
  return new Map(folders.map(({ name }) => [name, join(dir, name)]));
}

/** A damaged trial stops the report, because a mean without it would be wrong. */
async function readTrials(dirs: ReadonlyMap<string, string>, signal?: AbortSignal): Promise<Trial[]> {
  const fix = "Restore it, or move its folder out of the job to see the other trials.";
  const trials: Trial[] = [];
  const harbors = new Map<string, HarborResult>();
  for (const [name, dir] of dirs) {
    await pause(signal);
    const file = join(dir, "result.json");
    const document = readJson(file, fix);
    if (!document) continue;
    if ("trial_name" in document && !("benchgate" in document))
      harbors.set(name, validate(harborResultSchema, document, file, fix));
    else trials.push(validate(trialResultSchema, document, file, fix).benchgate);
  }
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
  return [...trials, ...fromHarbor(harbors)].sort(
    (a, b) =>
      order(a.taskPath, b.taskPath) ||
      order(a.agent, b.agent) ||
      order(a.model ?? "", b.model ?? "") ||
      order(a.variant ?? "", b.variant ?? "") ||
      a.attempt - b.attempt,
  );
}

/** Null if there is no such file. */
function readJson(file: string, fix: string): object | null {
  try {
    const read = readCapped(file, RESULT_MIB * 1024 * 1024);
    if (!read.whole) throw new Error(`it is over ${RESULT_MIB} MiB`);
    const value = parseJson(read.text);
    if (typeof value !== "object" || value === null) throw new Error("it holds no JSON object");
    return value;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw usageError("bad-result", `${file} cannot be read: ${messageOf(error)}. ${fix}`, error);
  }
}

function validate<T>(schema: z.ZodType<T>, document: object, file: string, fix: string): T {
  const parsed = schema.safeParse(document);
  if (parsed.success) return parsed.data;
  const [problem = ""] = parsed.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
  throw usageError("bad-result", `${file} is damaged, or is from another version (${problem}). ${fix}`);
}
