import { basename, resolve } from "node:path";
import { hasErrors } from "../results/finding.js";
import type { TaskReading } from "../model/task.js";
import { readConfig } from "./config.js";
import { readInstruction } from "./instruction.js";
import { Layout } from "./layout.js";
import { COMPOSE, readComposeFiles } from "./read-compose.js";
import { readSteps } from "./read-steps.js";
import { Findings } from "../findings/rules.js";
import { hasOwnVerifier, isSeparate, settingsOf, stepIsSeparate } from "./settings.js";

export async function readFolder(path: string): Promise<TaskReading> {
  const dir = resolve(path);
  const found = new Findings();
  const layout = new Layout(dir, found);

  await layout.require("task.toml", "Add it. An empty file gives the defaults.");
  const toml = await layout.text("task.toml");
  const config = toml === null ? null : readConfig(toml, found);
  // Where the settings cannot be read, a mention of an image is enough not to ask for a Dockerfile.
  const namesImage = config ? Boolean(config.environment.docker_image) : toml?.includes("docker_image");
  if (!namesImage && !(await layout.has(`environment/${COMPOSE}`)))
    await layout.require("environment/Dockerfile", "Add it, or set docker_image under [environment].");
  const hasSolution = await layout.has("solution/solve.sh");
  const separate =
    config !== null &&
    (isSeparate(config.verifier) || config.steps.some((step) => stepIsSeparate(config, step)));
  const hasTestsDockerfile =
    separate && ((await layout.has("tests/Dockerfile")) || (await layout.has(`tests/${COMPOSE}`)));
  // Where the settings cannot be read, a mention of steps is enough not to ask for the files of one step.
  const hasSteps = config ? config.steps.length > 0 : toml?.includes("[[steps]]");
  // A task for Windows is refused anyway, and its scripts rightly have other names.
  const forWindows = config?.environment.os === "windows";
  if (!hasSteps && !forWindows) {
    await layout.require("instruction.md", "Add it, with what the agent is to do.");
    if (!hasSolution && !config?.metadata.benchgate?.no_oracle) layout.missingSolution("solution/solve.sh");
    if (
      !hasTestsDockerfile &&
      !config?.verifier.environment?.docker_image &&
      !(config && hasOwnVerifier(config))
    ) {
      await layout.require("tests/test.sh", "Add it. It writes the reward to /logs/verifier/reward.txt.");
    }
  }
  const steps =
    config && !forWindows ? await readSteps(config, layout, { hasSolution, hasTestsDockerfile }) : [];
  const instruction = hasSteps
    ? steps.map((step) => step.instruction).join("\n\n")
    : await readInstruction("instruction.md", layout);
  const hasDockerfile = await layout.has("environment/Dockerfile");
  await layout.checkEnvironment();
  await layout.checkUpload("tests", "test.sh");
  await layout.checkUpload("solution", "solve.sh");
  if (hasTestsDockerfile) await layout.text("tests/Dockerfile");
  await layout.checkOtherFiles();
  const settings = config && settingsOf(config, hasTestsDockerfile);
  if (settings) await readComposeFiles({ dir, steps, ...settings }, layout);

  const findings = found.list();
  if (!settings || instruction === null || hasErrors(findings)) return { dir, task: null, findings };
  const task = {
    dir,
    name: basename(dir),
    instruction,
    hasDockerfile,
    hasSolution: hasSteps ? steps.every((step) => step.hasSolution) : hasSolution,
    steps,
    folders: { tests: ["tests"], solution: "solution" },
    ...settings,
  };
  return { dir, task, findings };
}
