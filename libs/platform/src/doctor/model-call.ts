import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import { chooseAgent, type CallControl, type Jobs } from "@benchgate/runner";
import { messageOf, type Diagnosis } from "@benchgate/task";

/** Runs an agent on a task that asks for one word, which tries the whole way from the sandbox to the provider. */
export async function diagnoseModelCall(
  request: { agent: string; image: string; config: Config; repositoryRoot: string },
  registry: Registry,
  jobs: Jobs,
  control: CallControl,
): Promise<Diagnosis> {
  const { agent, image, repositoryRoot } = request;
  const subject = "model call";
  const cwd = await mkdtemp(join(tmpdir(), "benchgate-doctor-"));
  try {
    const files = {
      "task.toml": `[agent]\ntimeout_sec = 180\n[environment]\ndocker_image = ${JSON.stringify(image)}\n`,
      "instruction.md": "Use no tool. Reply with the one word: ready\n",
      "tests/test.sh": "#!/bin/sh\necho 1 > /logs/verifier/reward.txt\n",
    };
    for (const [name, content] of Object.entries(files)) {
      await mkdir(dirname(join(cwd, "doctor", name)), { recursive: true });
      await writeFile(join(cwd, "doctor", name), content);
    }
    const config = { ...request.config, retries: 0, verifier: "test-script" };
    const agents = [await chooseAgent(agent, config, registry)];
    const tasks = [{ dir: join(cwd, "doctor") }];
    const job = { repositoryRoot, config, agents, cwd, tasks, attempts: 1, jobsDir: cwd, jobName: "job" };
    const [trial] = (await jobs.run(job, control)).trials;
    const trouble = trial?.error ?? trial?.marks.find(({ kind }) => kind !== "no-actions");
    if (!trial || trouble) return { subject, status: "error", message: trouble?.message ?? "No trial ran." };
    if (trial.model === null)
      return { subject, status: "error", message: `${trial.agent} calls no model. Name an agent that does.` };
    const used = trial.usage ? `, using ${trial.usage.inputTokens + trial.usage.outputTokens} tokens` : "";
    const message = `${trial.agent} got an answer from ${trial.model} on the ${trial.sandbox} sandbox${used}.`;
    return { subject, status: "ok", message };
  } catch (error) {
    return { subject, status: "error", message: messageOf(error) };
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
