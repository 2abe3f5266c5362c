import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { sandboxPaths, type Sandbox, type Upload } from "@benchgate/registry";
import { quickFs, taskError } from "@benchgate/task";
import { COPY_CAPS, downloadThroughLink, isWithin, passedLimit, uploadsOf } from "./copies.js";
import type { Images } from "./images.js";
import type { Place } from "./place.js";
import type { TrialScope } from "./scope.js";
import { programOf } from "./services/entrypoint.js";

/** The uploads that make `/tests` what it was before an agent had the sandbox. */
export type TestFixtures = readonly Upload[];

export const NO_FIXTURES: TestFixtures = [
  { kind: "folder", target: sandboxPaths.tests, mode: 0o755, replace: true },
];

/** For each run, what the first sandbox of each kind had. The copies go with the run's scratch folder. */
const known = new WeakMap<Images, Map<string, Promise<TestFixtures>>>();

/**
 * What a prepared sandbox of `place` has in `/tests`. An image is looked at once for a run, but what an entrypoint
 * or a service makes may differ between trials. A snapshot may hold an agent's files, so an earlier trial speaks for it.
 */
export async function fixturesOf(
  sandbox: Sandbox,
  place: Place,
  scope: TrialScope,
  isSnapshot = false,
): Promise<TestFixtures> {
  const { images } = scope.parts;
  const composition = await images.compositionOf(place);
  // The sandbox has started, so nothing is left to build.
  const control = { signal: scope.control.signal, onLog: () => undefined };
  const image = (await images.forServices(place, composition, control)).get("main");
  if (!image) throw new Error("The image of main was not made.");
  const varies = composition !== null || (await programOf(place, image, composition)) !== null;
  const { workdir } = sandbox;
  const getsFiles = place.uploadsFolder && (workdir === "/" || isWithin(workdir, sandboxPaths.tests));
  const key = JSON.stringify([image.id, varies || getsFiles ? place.folder : null]);
  const ofRun = known.get(images) ?? new Map<string, Promise<TestFixtures>>();
  known.set(images, ofRun);

  const earlier = ofRun.get(key);
  if (!earlier && !isSnapshot) {
    const first = copyFixtures(sandbox, join(scope.spec.settings.scratchDir, `tests-${randomUUID()}`), scope);
    ofRun.set(key, first);
    first.catch(() => ofRun.delete(key));
    return first;
  }
  if (!earlier || (varies && !isSnapshot)) return presentFixtures(sandbox, scope);
  // The trial that was looking may have been lost.
  return earlier.catch(() => fixturesOf(sandbox, place, scope, isSnapshot));
}

/** What the sandbox has in `/tests` now. The copy goes when the trial ends. */
export function presentFixtures(sandbox: Sandbox, scope: TrialScope): Promise<TestFixtures> {
  return copyFixtures(sandbox, scope.scratchFolder(), scope);
}

async function copyFixtures(sandbox: Sandbox, folder: string, scope: TrialScope): Promise<TestFixtures> {
  const { tests } = sandboxPaths;
  const target = join(folder, "tree");
  await quickFs.makeFolders(folder);
  const { signal } = scope.control;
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
