import type { Services } from "@benchgate/registry";
import {
  environmentsOf,
  readCompose,
  type EnvironmentSettings,
  type Task,
  type TaskReading,
} from "@benchgate/task";
import { visibleVariables, type TrialSpec } from "@benchgate/trial";

export interface Resources {
  cpus: number;
  memoryMb: number;
}

const NO_RESOURCES: Resources = { cpus: 0, memoryMb: 0 };

/** Reads what these trials' tasks declare, and gives a look-up of it. `env` is the host's, which Compose files may read. */
export async function declaredResources(
  specs: Iterable<Pick<TrialSpec, "reading" | "settings">>,
  env: Services["env"],
): Promise<(spec: Pick<TrialSpec, "reading">) => Resources> {
  const declared = new Map<TaskReading, Resources>();
  for (const { reading, settings } of specs) {
    if (reading.task && !declared.has(reading))
      declared.set(reading, await ofTask(reading.task, visibleVariables(env, settings.variables)));
  }
  return ({ reading }) => declared.get(reading) ?? NO_RESOURCES;
}

/** Its environments run one after the other, so the largest counts. */
async function ofTask(task: Task, env: Services["env"]): Promise<Resources> {
  const each = await Promise.all(environmentsOf(task).map((it) => ofEnvironment(task.dir, it, env)));
  return {
    cpus: Math.max(0, ...each.map(({ cpus }) => cpus)),
    memoryMb: Math.max(0, ...each.map(({ memoryMb }) => memoryMb)),
  };
}

/** `main` with its side services. A Compose file that cannot be read is the trial's to report. */
async function ofEnvironment(
  dir: string,
  environment: EnvironmentSettings,
  env: Services["env"],
): Promise<Resources> {
  const file = environment.compose?.file;
  const read = file === undefined ? null : await readCompose(dir, file, environment, env).catch(() => null);
  const { main, sides = [] } = read?.compose ?? {};
  const total = (key: keyof Resources): number =>
    sides.reduce(
      (sum, { limits }) => sum + (limits[key] ?? 0),
      main?.limits[key] ?? environment.limits[key] ?? 0,
    );
  return { cpus: total("cpus"), memoryMb: total("memoryMb") };
}
