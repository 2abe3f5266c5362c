import { readFile } from "node:fs/promises";
import { authorise, gateRequestSchema, hasClosed, parseEvent, type GateRequest } from "@benchgate/github";
import { codeBlock } from "@benchgate/report";
import { exitCodes, messageOf, parseJson, toFailure, usageError } from "@benchgate/task";
import { choice, input, required, type Env } from "./inputs.js";
import { addToSummary, jobOf, type ActionHost, type Job } from "./job.js";
import { feedbackOf, publish } from "./publish.js";

/** Runs the step that the input `step` names, and gives the exit code. */
export async function run(host: ActionHost): Promise<number> {
  try {
    const step = choice(host.env, "step", ["both", "authorise", "authorize", "gate", "finish"]);
    const job = jobOf(host);
    if (step === "finish") return await finishStep(job);
    if (step !== "gate") return await authoriseStep(job, step === "both");
    if (job.policy.requireSha)
      throw usageError(
        "bad-input",
        "The input require-sha does nothing with step: gate. Move it to the job with step: authorise.",
      );
    const request = requestOfEarlierJob(job.env);
    job.setOutput("sha", request.sha);
    if (!(await hasClosed(job.github, request.pr))) return await gateStep(job, request);
    job.log("Nothing to do. The pull request has been closed.\n");
    return 0;
  } catch (error) {
    const { owner, message } = toFailure(error);
    host.error(message);
    await addToSummary(host, `benchgate failed.\n\n${codeBlock(message)}\n`);
    return exitCodes[owner];
  }
}

async function authoriseStep(job: Job, thenGate: boolean): Promise<number> {
  const event = parseEvent(required(job.env, "GITHUB_EVENT_NAME"), await readEvent(job.env));
  const decision = await authorise(job.github, event, job.policy);
  if ("ignored" in decision) {
    job.log(`Nothing to do. ${decision.ignored}\n`);
    return 0;
  }
  if ("refused" in decision) {
    job.error(decision.refused.message);
    await addToSummary(job, decision.reply);
    return exitCodes[decision.refused.owner];
  }
  const { request } = decision;
  job.setOutput("sha", request.sha);
  job.setOutput("request", JSON.stringify(request));
  if (thenGate) return gateStep(job, request);
  job.log(`Authorised pull request ${request.pr} at ${request.sha}.\n`);
  return 0;
}

/** Only this step loads the platform. */
async function gateStep(job: Job, request: GateRequest): Promise<number> {
  return (await import("./gate-step.js")).gateStep(job, request);
}

/** Posts what a gate step that was killed has left. */
async function finishStep(job: Job): Promise<number> {
  const state = await job.stateFile.load();
  if (!state) return 0;
  const code = await publish(job, feedbackOf(job, state), state.result);
  job.stateFile.clear();
  return code;
}

async function readEvent(env: Env): Promise<unknown> {
  const file = required(env, "GITHUB_EVENT_PATH");
  try {
    return parseJson(await readFile(file, "utf8"));
  } catch (error) {
    throw usageError(
      "bad-event",
      `The event in ${file} (GITHUB_EVENT_PATH) cannot be read: ${messageOf(error)}`,
    );
  }
}

function requestOfEarlierJob(env: Env): GateRequest {
  try {
    return gateRequestSchema.parse(JSON.parse(input(env, "request")));
  } catch {
    const message =
      "With step: gate, the input request must be the output request of a job with step: authorise. " +
      "Skip this job if that output is empty, as the workflow of benchgate init does.";
    throw usageError("bad-input", message);
  }
}
