import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Services } from "@benchgate/registry";
import type { Manifest, JobRequest } from "@benchgate/store";
import { isTable, someOf, usageError } from "@benchgate/task";
import { z } from "zod";
import type { JobTask } from "../plan/plan.js";
import { spelledAsStored } from "./stand-ins.js";

/** The settings that a score depends on. The rest may change between two starts of a job. */
const SCORE_SETTINGS = ["network", "images", "verifier", "separateVerifier", "rewardKey", "options"] as const;

const harborConfigSchema = z.object({
  agents: z.array(z.object({ name: z.string(), model_name: z.string().nullish() })),
});

/** Refuses to go on with a job if its new trials would not be like its old ones. */
export async function requireUnchanged(
  jobDir: string,
  earlier: Manifest,
  request: JobRequest,
  tasks: readonly JobTask[],
  env: Services["env"] = {},
): Promise<void> {
  refuseChanges(jobDir, [
    ...taskChanges(earlier, tasks),
    ...requestChanges(earlier, spelledAsStored(request, earlier, env)),
    ...(await editsOfConfig(jobDir, earlier.request)),
  ]);
}

export function refuseChanges(jobDir: string, changes: readonly string[]): void {
  if (changes.length === 0) return;
  throw usageError(
    "job-changed",
    `The job ${jobDir} cannot go on, since its results would be mixed with different ones:\n${changes.join("\n")}\n` +
      "Undo that, or start a new job under another name.",
  );
}

function taskChanges({ digests }: Manifest, tasks: readonly JobTask[]): string[] {
  const now = new Set(tasks.map(({ reading }) => reading.dir));
  const paths = (keep: (task: JobTask) => boolean): string[] => tasks.filter(keep).map(({ path }) => path);
  const byKind = {
    "These tasks have changed or are gone": paths(
      ({ reading, digest }) => reading.dir in digests && digests[reading.dir] !== digest,
    ),
    "These tasks are new": paths(({ reading }) => !(reading.dir in digests)),
    "These tasks are left out": Object.keys(digests).filter((dir) => !now.has(dir)),
  };
  return Object.entries(byKind).flatMap(([what, list]) =>
    list.length > 0 ? [`${what}: ${someOf(list)}.`] : [],
  );
}

function requestChanges({ request: before, sandbox }: Manifest, now: JobRequest): string[] {
  const was = (what: string, old: unknown, given: unknown): string[] =>
    old === given ? [] : [`${what}: ${String(old)} before, ${String(given)} now.`];
  const differs = (what: string, old: unknown, given: unknown): string[] =>
    isDeepStrictEqual(plain(old), plain(given)) ? [] : [`${what} changed.`];
  const agents = was("The agents and models", agentNames(before.agents), agentNames(now.agents));
  return [
    ...(agents.length > 0
      ? agents
      : differs("An agent's settings", agentSettings(before), agentSettings(now))),
    ...was("The attempts", before.attempts, now.attempts),
    ...(now.config.sandbox === "auto" ? [] : was("The sandbox provider", sandbox, now.config.sandbox)),
    ...differs(
      "The job's time-outs, resources or variables",
      { ...before.adjustments, record: undefined },
      { ...now.adjustments, record: undefined },
    ),
    ...SCORE_SETTINGS.flatMap((key) => differs(`The setting ${key}`, before.config[key], now.config[key])),
  ];
}

/** Harbor resumes from `config.json`, so its users edit that. */
async function editsOfConfig(jobDir: string, { agents }: JobRequest): Promise<string[]> {
  const listed = await readFile(join(jobDir, "config.json"), "utf8")
    .then((text) => harborConfigSchema.parse(JSON.parse(text)).agents)
    .catch(() => null);
  if (!listed) return [];
  const edited = agentNames(listed.map(({ name, model_name: model = null }) => ({ agent: name, model })));
  return edited === agentNames(agents)
    ? []
    : [`The agents and models: ${agentNames(agents)} before, ${edited} in the job's config.json.`];
}

function agentNames(agents: readonly { agent: string; model: string | null }[]): string {
  const names = agents.map(({ agent, model }) => (model === null ? agent : `${agent}:${model}`));
  return [...new Set(names)].sort().join(", ");
}

/** What the gateway needs and how many run at once are no part of what an agent does, and `record` repeats the rest. */
function agentSettings({ agents }: JobRequest): string[] {
  const omit = (key: string, value: unknown): unknown =>
    key === "needs" || key === "concurrency" ? undefined : isTable(value) ? sorted(value) : value;
  return agents
    .map((choice) => ({ ...choice, adjustments: { ...choice.adjustments, record: undefined } }))
    .map((choice) => JSON.stringify(choice, omit))
    .sort();
}

function sorted(table: object): object {
  return Object.fromEntries(Object.entries(table).sort(([a], [b]) => (a < b ? -1 : 1)));
}

function plain(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}
