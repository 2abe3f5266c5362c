import { readFile } from "node:fs/promises";
import { authorise, gateRequestSchema, hasClosed, parseEvent, type GateRequest } from "@benchgate/github";
import { codeBlock } from "@benchgate/report";
import { messageOf, toFailure, usageError, exitCodes } from "@benchgate/task";
import { finishStep, gateStep } from "./gate-step.js";
import type { ActionHost } from "./host.js";
import { choice, input } from "./inputs.js";
import { addToSummary, jobOf, required, type Job } from "./job.js";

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
    const request = handedOver(job);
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
  const event = parseEvent(required(job.env, "GITHUB_EVENT_NAME"), await readEvent(job));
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

async function readEvent({ env }: Job): Promise<unknown> {
  const file = required(env, "GITHUB_EVENT_PATH");
  try {
    return JSON.parse(await readFile(file, "utf8"));
  } catch (error) {
    throw usageError(
      "bad-event",
      `The event in ${file} (GITHUB_EVENT_PATH) cannot be read: ${messageOf(error)}`,
    );
  }
}

function handedOver({ env, setOutput }: Job): GateRequest {
  let request: GateRequest;
  try {
    request = gateRequestSchema.parse(JSON.parse(input(env, "request")));
  } catch {
    const message =
      "With step: gate, the input request must be the output request of a job with step: authorise. " +
      "Skip this job if that output is empty, as the workflow of benchgate init does.";
    throw usageError("bad-input", message);
  }
  setOutput("sha", request.sha);
  return request;
}
