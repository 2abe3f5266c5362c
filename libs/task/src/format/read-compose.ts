import { posix } from "node:path";
import { readCompose } from "../compose/index.js";
import type { EnvironmentSettings, SeparateVerifier, Task } from "../model/task.js";
import type { Layout } from "./layout.js";

export const COMPOSE = "docker-compose.yaml";

type Tables = Pick<Task, "artifacts" | "verifier">;

/** Reads the Compose file of the agent's environment and of each separate verifier's, and notes it in their settings. */
export async function readComposeFiles(
  task: Pick<Task, "dir" | "environment" | "steps"> & Tables,
  layout: Layout,
): Promise<void> {
  const attach = async (environment: EnvironmentSettings, folder: string): Promise<void> => {
    const file = posix.join(folder, COMPOSE);
    if ((await layout.text(file)) === null) return;
    const reading = await layout.findings.attempt(file, () => readCompose(task.dir, file, environment, null));
    if (!reading) return;
    environment.compose = reading.summary;
    for (const finding of reading.findings) layout.findings.take(finding);
    if (reading.compose?.main.image.kind === "main" && environment.dockerImage === null)
      await layout.require(`${folder}/Dockerfile`, `Add it, or give main an image or a build in ${COMPOSE}.`);
  };
  const folderOf = ({ bundlesTests, ofStep }: SeparateVerifier): string =>
    !bundlesTests ? "environment" : ofStep === undefined ? "tests" : `steps/${ofStep}/tests`;

  await attach(task.environment, "environment");
  for (const { verifier } of [task, ...task.steps]) {
    if (verifier.separate) await attach(verifier.separate.environment, folderOf(verifier.separate));
  }

  const known = task.environment.compose?.sideServices ?? [];
  const named = [task, ...task.steps].flatMap(({ artifacts, verifier }: Tables) => [
    ...artifacts,
    ...verifier.collect,
  ]);
  const lines = ((await layout.text("task.toml")) ?? "").split("\n");
  for (const { service } of named) {
    if (service === undefined || known.includes(service)) continue;
    const line = lines.findIndex((text) => /\bservice\b/.test(text) && text.includes(service)) + 1;
    const message = `service is ${JSON.stringify(service)}, which environment/${COMPOSE} does not start. Add it there, or mend the name.`;
    layout.findings.add("invalid-value", message, "task.toml", line);
  }
}
