import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { sandboxPaths, type Sandbox, type Upload } from "@benchgate/registry";
import { getOrAdd, quickFs, taskError } from "@benchgate/task";
import type { Images } from "../build/images.js";
import { COPY_CAPS, downloadThroughLink, isWithin, passedLimit, uploadsOf } from "../calls/copies.js";
import type { TrialContext } from "../state/context.js";
import type { RunningEnvironment } from "./running-environment.js";

/** The uploads that make `/tests` what it was before an agent had the sandbox. */
export type TestFixtures = readonly Upload[];

export const NO_FIXTURES: TestFixtures = [
  { kind: "folder", target: sandboxPaths.tests, mode: 0o755, replace: true },
];

/** For each run, the fixtures of the first sandbox of each image. They are removed with the run's scratch folder. */
const fixturesByRun = new WeakMap<Images, Map<string, Promise<TestFixtures>>>();

/**
 * What a prepared environment has in `/tests`. An image's are copied once for a run, but what an entrypoint or a
 * service makes may differ between trials. A snapshot may hold an agent's files, so an earlier trial's copy is used.
 */
export async function fixturesOf(
  environment: RunningEnvironment,
  context: TrialContext,
  isSnapshot = false,
): Promise<TestFixtures> {
  const { source, image, runsPrograms, sandbox } = environment;
  const { images } = context.dependencies;
  const { signal } = context.control;
  const { scratchDir } = context.spec.settings;
  const { workdir } = sandbox;
  const getsFiles = source.uploadsFolder && (workdir === "/" || isWithin(workdir, sandboxPaths.tests));
  const key = JSON.stringify([image.id, runsPrograms || getsFiles ? source.folder : null]);
  const ofRun = getOrAdd(fixturesByRun, images, () => new Map<string, Promise<TestFixtures>>());

  const earlier = ofRun.get(key);
  if (!earlier && !isSnapshot) {
    const first = copyFixtures(sandbox, join(scratchDir, `tests-${randomUUID()}`), signal);
    ofRun.set(key, first);
    first.catch(() => ofRun.delete(key));
    return first;
  }
  if (!earlier || (runsPrograms && !isSnapshot))
    return copyFixtures(sandbox, context.scratchFolder(), signal);
  // The trial that was copying them may have lost its sandbox.
  return earlier.catch(() => fixturesOf(environment, context, isSnapshot));
}

/** Copies what the sandbox has in `/tests` now into `folder`. */
export async function copyFixtures(
  sandbox: Sandbox,
  folder: string,
  signal: AbortSignal,
): Promise<TestFixtures> {
  const { tests } = sandboxPaths;
  const target = join(folder, "tree");
  await quickFs.makeFolders(folder);
  const request = { ...COPY_CAPS, source: tests, target, exactCopy: join(folder, "exact"), signal };
  const result = await downloadThroughLink(sandbox, request);
  if (passedLimit(result)) {
    const limit = `${COPY_CAPS.maxFiles} files or ${COPY_CAPS.maxTotalBytes / 1024 ** 3} GiB`;
    throw taskError(
      "fixtures-too-large",
      `The image has over ${limit} in ${tests}. Keep them in another folder.`,
    );
  }
  return result.found === "folder" ? uploadsOf(result, target, tests) : NO_FIXTURES;
}
