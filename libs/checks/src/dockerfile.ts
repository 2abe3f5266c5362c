import { join } from "node:path";
import {
  decodeText,
  readCompose,
  readTaskFile,
  stepTasks,
  unlessRefused,
  unmatchedSources,
} from "@benchgate/task";
import type { TaskReading, UnmatchedSource } from "@benchgate/task";
import { readSources, type Source } from "./files.js";
import { oncePerTask } from "./once.js";

export const DOCKERFILE = "environment/Dockerfile";

/** The Dockerfile's text. Null if there is none to build, or if reading the task has already refused it or its folder. */
export const dockerfileOf = oncePerTask(async ({ dir, task, findings }): Promise<string | null> => {
  const isRefused = findings.some(
    ({ severity, file }) => severity === "error" && (file === DOCKERFILE || file === "environment"),
  );
  const bytes = isRefused || task?.environment.dockerImage ? null : await readTaskFile(dir, DOCKERFILE);
  return bytes && decodeText(bytes);
});

/** The Dockerfiles that a separate verifier is built from. */
export function verifierDockerfilesOf(reading: TaskReading): Promise<Source[]> {
  const files = (reading.task ? stepTasks(reading.task) : []).flatMap(({ verifier: { separate } }) => {
    if (!separate?.bundlesTests || separate.environment.dockerImage) return [];
    return [separate.ofStep ? `steps/${separate.ofStep}/tests/Dockerfile` : "tests/Dockerfile"];
  });
  return readSources(reading, [...new Set(files)]);
}

export const unmatchedSourcesOf = oncePerTask(async (reading): Promise<UnmatchedSource[]> => {
  if ((await dockerfileOf(reading)) === null) return [];
  const { dir, task } = reading;
  // A Compose file may build it in another context, or with arguments.
  const compose =
    task?.environment.compose &&
    (await readCompose(dir, task.environment.compose.file, task.environment, null)).compose;
  const image = compose?.main.image;
  if (image?.kind === "build" && (image.context !== "environment" || Object.keys(image.args).length > 0))
    return [];
  return (await unlessRefused(unmatchedSources(join(dir, "environment"), join(dir, DOCKERFILE)))) ?? [];
});
