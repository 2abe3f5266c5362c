import { GateProgress } from "@benchgate/gate";
import type { GateRequest } from "@benchgate/github";
import { createInstance } from "@benchgate/platform";
import { codeSpan, Progress } from "@benchgate/report";
import {
  infrastructureError,
  toFailure,
  type EventListener,
  type Failure,
  type GateOutput,
} from "@benchgate/task";
import { gateEnv, input, listOf, serverOf } from "./inputs.js";
import type { Job } from "./job.js";
import { feedbackOf, publish } from "./publish.js";
import { withoutSecrets } from "./secrets.js";
import type { State } from "./state.js";

/** The events after which the comment is edited. */
const SHOWN_EVENTS = ["notice", "stage-finished", "trial-finished"];

const KILLED: Failure = {
  kind: "unfinished",
  owner: "infrastructure",
  message: "The gate crashed or was killed before it finished. See the job's log, and run it again.",
};

/** Gates what was authorised, and posts how it goes and how it ends. Gives the exit code. */
export async function gateStep(job: Job, request: GateRequest): Promise<number> {
  const progress = new GateProgress({ runId: "", pr: request.pr, headSha: request.sha, dryRun: false });
  const state: State = { request, checkId: null, result: progress.endedBy(KILLED) };
  const feedback = feedbackOf(job, state);
  const remember = (result: GateOutput): void => job.stateFile.save(Object.assign(state, { result }));
  const showProgress = (): void =>
    feedback.progress(() => ({
      result: withoutSecrets(progress.running(), job.env, job.upstream.token),
      progress: describe(progress),
    }));
  const log = new Progress({ write: job.log }, false);

  job.log(`Gating pull request ${request.pr} at ${request.sha}.\n`);
  job.stateFile.save(state);
  // If the job is cancelled, cleaning up may take longer than the runner waits.
  job.signal.addEventListener("abort", () => remember(progress.endedBy(toFailure(job.signal.reason))));
  showProgress();
  const result = await gate(job, request, (event) => {
    log.show(event);
    progress.add(event);
    if (SHOWN_EVENTS.includes(event.type)) showProgress();
    if (event.type === "stage-finished" && !job.signal.aborted) remember(progress.endedBy(KILLED));
  }).catch((error: unknown) => progress.endedBy(toFailure(error)));
  remember(result);
  return publish(job, feedback, result);
}

function describe({ finishedStages: stages, finishedTrials, queuedTrials }: GateProgress): string {
  const ofStages = stages.length > 0 ? `Stages finished: ${stages.map(codeSpan).join(", ")}.` : "Starting.";
  return queuedTrials > 0
    ? `${ofStages} Trials finished: ${finishedTrials.length} of ${queuedTrials}.`
    : ofStages;
}

async function gate(job: Job, request: GateRequest, onEvent: EventListener): Promise<GateOutput> {
  const { env, signal, upstream } = job;
  const { pr, sha, base, options, thread } = request;
  const { agents = listOf(env, "agents"), tasks, attempts, confirm, fresh } = options;
  const paid = thread ? { agents, tasks, attempts, confirm, ...serverOf(env) } : { freeStagesOnly: true };
  const benchgate = createInstance({ env: gateEnv(env, !thread), plugins: listOf(env, "plugins") });
  const result = await benchgate.gate({
    ...paid,
    fresh,
    pr,
    sha,
    base,
    upstream,
    sandbox: input(env, "sandbox") || undefined,
    fallBackToLocal: false,
    signal,
    onEvent,
  });
  // A gate that failed early has no head yet.
  const headSha = result.headSha ?? (result.error && sha);
  if (result.pr === pr && headSha === sha) return { ...result, headSha };
  const message = `The result that came back is not of pull request ${pr} at ${sha}, so it is not shown. Run it again.`;
  throw infrastructureError("result-mismatch", message);
}
