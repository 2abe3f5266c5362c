import type { Step } from "../model/task.js";
import { readInstruction } from "./instruction.js";
import type { Layout } from "./layout.js";
import { COMPOSE } from "./read-compose.js";
import type { Config, StepConfig } from "./schema.js";
import { hasOwnVerifier, stepIsSeparate, stepSettingsOf } from "./settings.js";
import { stepKey } from "./step-names.js";
import { UNSUPPORTED_FILES } from "./unsupported.js";

/** What the task's own folder has for its steps to fall back on. */
interface Shared {
  hasSolution: boolean;
  hasTestsDockerfile: boolean;
}

/** Reads `steps/<name>` for each of `[[steps]]`. Whatever is wrong is a finding. */
export async function readSteps(config: Config, layout: Layout, shared: Shared): Promise<Step[]> {
  if (config.steps.length === 0) return [];
  const steps: Step[] = [];
  for (const step of config.steps) steps.push(await readStep(config, step, layout, shared));
  for (const name of (await layout.foldersIn("steps")) ?? []) {
    if (steps.some((step) => step.name === name)) continue;
    const alike = steps.find((step) => stepKey(step.name) === stepKey(name));
    const message = alike
      ? `steps/${name} never runs: its step's name differs in letter case, or in how an accent is stored. Copy the folder's name into task.toml.`
      : `steps/${name} never runs, since no [[steps]] has that name. Add one, or remove the folder.`;
    layout.findings.add("no-effect", message, `steps/${name}`);
  }
  if (await layout.has("instruction.md")) {
    const message = "instruction.md has no effect beside [[steps]]. Move what it says into the steps' own.";
    layout.findings.add("no-effect", message, "instruction.md");
  }
  return steps;
}

async function readStep(config: Config, step: StepConfig, layout: Layout, shared: Shared): Promise<Step> {
  const at = (path: string): string => `steps/${step.name}/${path}`;
  const exists = async (folder: string): Promise<boolean> => (await layout.foldersIn(folder)) !== null;

  await layout.require(at("instruction.md"), "Add it, with what the agent is to do in this step.");
  const instruction = (await readInstruction(at("instruction.md"), layout)) ?? "";

  const separate = stepIsSeparate(config, step);
  const ofStep =
    separate &&
    ((await layout.text(at("tests/Dockerfile"))) !== null || (await layout.has(at(`tests/${COMPOSE}`))));
  const settings = stepSettingsOf(config, step, { ofStep, ofTask: shared.hasTestsDockerfile });
  if (
    !settings.verifier.separate?.bundlesTests &&
    !hasOwnVerifier(config) &&
    !(await layout.has("tests/test.sh"))
  )
    await layout.require(at("tests/test.sh"), "Add it, or a tests/test.sh for all steps.");
  const tests: string[] = [];
  for (const folder of ["tests", at("tests")]) if (await exists(folder)) tests.push(folder);

  const solution = (await exists(at("solution"))) ? at("solution") : "solution";
  const hasSolution =
    solution === "solution" ? shared.hasSolution : await layout.has(at("solution/solve.sh"));
  if (!hasSolution && !config.metadata.benchgate?.no_oracle) layout.missingSolution(at("solution/solve.sh"));

  await layout.checkUpload(at("tests"), "test.sh");
  await layout.checkUpload(at("solution"), "solve.sh");
  await layout.checkTree(at("workdir"));
  await layout.refuse(at("trajectory.json"), UNSUPPORTED_FILES["trajectory.json"] ?? "");
  return { ...settings, instruction, hasSolution, folders: { tests, solution } };
}
