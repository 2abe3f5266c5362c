import type { Tags } from "@benchgate/store";
import { getOrAdd, usageError } from "@benchgate/task";
import type { Executor, RunSettings, TrialSpec } from "@benchgate/trial";

/** By the run's settings and the task's folder, so that a task's tags are looked up once on each worker. */
const lookedUp = new WeakMap<RunSettings, Map<string, Tags>>();

/** What the names of a task's images stand for here. It rejects if a resumed job's scores rest on other images. */
export async function requireSameTags(
  spec: TrialSpec,
  known: Tags,
  executor: Executor,
  signal: AbortSignal,
): Promise<Tags> {
  const ofRun = getOrAdd(lookedUp, spec.settings, () => new Map<string, Tags>());
  const lookUp = async (): Promise<Tags> =>
    Object.fromEntries(await executor.tags(spec, () => true, { signal, onLog: () => undefined }));
  // The trial itself reports an image that cannot be had.
  const tags = ofRun.get(spec.reading.dir) ?? (await lookUp().catch(() => null));
  if (tags === null) return {};
  ofRun.set(spec.reading.dir, tags);
  for (const [name, id] of Object.entries(tags)) {
    const before = Object.hasOwn(known, name) ? known[name] : undefined;
    if (before === undefined || before.split(" ").includes(id)) continue;
    const message = `The image ${name} changed: ${before} before, ${id} now. Put it back and resume, or start a new job.`;
    throw usageError("job-changed", message);
  }
  return tags;
}
