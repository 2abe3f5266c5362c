import {
  decodeText,
  readCompose,
  readTaskFile,
  environmentsOf,
  withBuildOptions,
  type Compose,
  type ComposeFile,
  type EnvironmentSettings,
  type Task,
} from "@benchgate/task";
import { DOCKERFILE } from "./dockerfile.js";
import { oncePerTask } from "./once.js";

/** A Dockerfile that only a Compose file names. Paths are relative to the task. */
export interface ComposeBuild {
  file: string;
  context: string;
  /** With its arguments filled in. */
  text: string;
}

/** The environments that have a Compose file, one for each file. */
export function withCompose(task: Task | null): (EnvironmentSettings & { compose: ComposeFile })[] {
  const all = task ? environmentsOf(task) : [];
  const byFile = all
    .toReversed()
    .flatMap(({ compose, ...rest }) => (compose ? [[compose.file, { ...rest, compose }] as const] : []));
  return [...new Map(byFile).values()];
}

/** The Compose files of a task that loads, as far as they can be read without a run's variables. */
export const composesOf = oncePerTask(async ({ dir, task }): Promise<Compose[]> => {
  const readings = withCompose(task).map((environment) =>
    readCompose(dir, environment.compose.file, environment, null),
  );
  return (await Promise.all(readings)).flatMap(({ compose }) => compose ?? []);
});

export const composeBuildsOf = oncePerTask(async (reading): Promise<ComposeBuild[]> => {
  const builds = new Map<string, ComposeBuild>();
  for (const { image } of (await composesOf(reading)).flatMap(({ main, sides }) => [main, ...sides])) {
    if (image.kind !== "build" || !("path" in image.dockerfile) || image.dockerfile.path === DOCKERFILE)
      continue;
    const file = image.dockerfile.path;
    const bytes = await readTaskFile(reading.dir, file);
    if (!bytes) continue;
    const args = Object.fromEntries(Object.entries(image.args).filter(([, value]) => !/[\r\n]/.test(value)));
    builds.set(file, {
      file,
      context: image.context,
      text: withBuildOptions(decodeText(bytes), { args, target: null }),
    });
  }
  return [...builds.values()];
});
