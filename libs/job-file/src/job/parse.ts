import { isBenchgateError, isTable, usageError, valueAt } from "@benchgate/task";
import { problemsOf } from "./checks.js";
import { jobFileSchema, type JobFile } from "./schema.js";
import { keysOf, parseYaml, splitSetting, type Edit } from "../yaml/parse.js";

type Mapping = Record<string, unknown>;

/** What a caller puts in place of a job file's keys. */
export interface JobEdits {
  agent?: string;
  models?: readonly string[];
  path?: string;
  overrides?: readonly string[];
}

export function parseJobFile(bytes: Uint8Array, file: string | undefined, edits: JobEdits): JobFile {
  const edit = (job: unknown): Edit[] => {
    if (!isTable(job)) return [];
    translateOldKeys(job);
    const made = [
      ...applyFlags(job, edits),
      ...(edits.overrides ?? []).flatMap((setting) => override(job, setting)),
    ];
    const { environment } = job;
    if (isTable(environment) && /^\s*podman\s*$/i.test(String(environment.type))) environment.type = "podman";
    return made;
  };
  try {
    return parseYaml(bytes, file ?? "", { schema: jobFileSchema, edit, adapterOptions, check: problemsOf });
  } catch (error) {
    if (file !== undefined || !isBenchgateError(error)) throw error;
    throw usageError("bad-argument", error.message);
  }
}

function adapterOptions(job: unknown): string[][] {
  return keysOf(valueAt(job, ["datasets"])).map((index) => ["datasets", index, "options"]);
}

function translateOldKeys(job: Mapping): void {
  const { orchestrator, environment, datasets } = job;
  if (isTable(orchestrator)) {
    const { n_concurrent_trials: concurrency, quiet, retry, ...rest } = orchestrator;
    Object.assign(job, { n_concurrent_trials: concurrency, quiet, retry, ...job, orchestrator: rest });
  }
  if (isTable(environment) && Array.isArray(environment.env)) {
    const pairs = environment.env.map((item) => /^([^=]+)=(.*)$/s.exec(String(item)));
    if (pairs.every((pair) => pair !== null))
      environment.env = Object.fromEntries(
        pairs.map(([, key = "", value = ""]) => [key.trim(), value.trim()]),
      );
  }
  for (const dataset of Array.isArray(datasets) ? datasets.filter(isTable) : []) {
    if (!isTable(dataset.registry)) continue;
    dataset.registry_url ??= dataset.registry.url;
    dataset.registry_path ??= dataset.registry.path;
  }
}

/** As in Harbor, an agent stands for all of the file's entries, and a path for all of its tasks. */
function applyFlags(job: Mapping, { agent, models = [], path }: JobEdits): Edit[] {
  const made: Edit[] = [];
  if (path !== undefined) {
    made.push({ path: ["datasets"] }, { path: ["tasks"] });
    Object.assign(job, { datasets: [{ path }], tasks: [] });
  }
  if (agent !== undefined) {
    made.push({ path: ["agents"] });
    const [name, ...model] = agent.trim().split(":");
    job.agents = [{ name, ...(model.length > 0 && { model_name: model.join(":") }) }];
  }
  if (job.agents === undefined || (Array.isArray(job.agents) && job.agents.length === 0)) job.agents = [{}];
  if (models.length === 0 || !Array.isArray(job.agents) || !job.agents.every(isTable)) return made;
  job.agents = job.agents.flatMap((entry) => models.map((model) => ({ ...entry, model_name: model })));
  return made;
}

/** In the key, a number is an entry of a list, `*` is each entry, and `+` a new one at the end. */
function override(job: Mapping, setting: string): Edit[] {
  const made: Edit[] = [];
  const [written, value, text] = splitSetting(setting);
  const key = written.replace(/^orchestrator\.(?=n_concurrent_trials|quiet|retry)/, "");
  const path =
    key === "environment" && typeof value === "string"
      ? ["environment", "type"]
      : key.split(/[.[\]]+/).filter(Boolean);
  // The value is not shown, since it may be a secret.
  const misfit = (depth: number, problem: string): Error =>
    usageError(
      "bad-argument",
      `Cannot set ${written}: ${path.slice(0, depth).join(".") || "the job"} ${problem}`,
    );

  function set(holder: unknown, at: string[]): unknown {
    const depth = at.length;
    const part = path[depth];
    if (part === undefined) {
      made.push({ path: at, text });
      return structuredClone(value);
    }
    if (!/^(\d+|[*+])$/.test(part)) {
      const mapping = holder ?? {};
      if (!isTable(mapping)) throw misfit(depth, "has no keys.");
      const old = Object.hasOwn(mapping, part) ? mapping[part] : undefined;
      return { ...mapping, [part]: set(old, [...at, part]) };
    }
    const held = holder ?? [];
    if (!Array.isArray(held)) throw misfit(depth, "is no list.");
    const list: unknown[] = held;
    if (part === "*" && list.length === 0) throw misfit(depth, "has no entries.");
    if (part === "*") return list.map((item, index) => set(item, [...at, String(index)]));
    const index = part === "+" ? list.length : Number(part);
    if (index > list.length) throw misfit(depth, "has fewer entries. They count from 0.");
    return list.toSpliced(index, 1, set(list[index], [...at, String(index)]));
  }
  if (path.length === 0) throw misfit(0, "needs a key.");
  Object.assign(job, set(job, []));
  return made;
}
