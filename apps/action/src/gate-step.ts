import { Feedback, type GateRequest } from "@benchgate/github";
import { createInstance } from "@benchgate/platform";
import { Progress } from "@benchgate/report";
import {
  infrastructureError,
  toFailure,
  type EventListener,
  type Failure,
  type GateOutput,
} from "@benchgate/task";
import { gateEnv, input, listOf, serverOf } from "./inputs.js";
import type { Job } from "./job.js";
import { publish, withoutSecrets } from "./publish.js";
import { SoFar } from "./so-far.js";
import { clearState, loadState, saveState, type State } from "./state.js";

const KILLED: Failure = {
  kind: "unfinished",
  owner: "infrastructure",
  message: "The gate crashed or was killed before it finished. See the job's log, and run it again.",
};

/** Gates what was authorised, and posts how it goes and how it ends. Gives the exit code. */
export async function gateStep(job: Job, request: GateRequest): Promise<number> {
  const soFar = new SoFar(request);
  const state: State = { request, checkId: null, result: soFar.endedBy(KILLED) };
  const feedback = feedbackOf(job, state);
  const remember = (result: GateOutput): void => saveState(job, Object.assign(state, { result }));
  const showProgress = (): void =>
    feedback.progress(() => {
      const { result, progress } = soFar.snapshot();
      return { result: withoutSecrets(job, result), progress };
    });
  const log = new Progress({ write: job.log }, false);

  job.log(`Gating pull request ${request.pr} at ${request.sha}.\n`);
  saveState(job, state);
  // If the job is cancelled, cleaning up may take longer than the runner waits.
  job.signal.addEventListener("abort", () => remember(soFar.endedBy(toFailure(job.signal.reason))));
  showProgress();
  const result = await gate(job, request, (event) => {
    log.show(event);
    if (soFar.add(event)) showProgress();
    if (event.type === "stage-finished" && !job.signal.aborted) remember(soFar.endedBy(KILLED));
  }).catch((error: unknown) => soFar.endedBy(toFailure(error)));
  remember(result);
  return publish(job, feedback, result);
}

/** Posts what a gate step that was killed has left. */
export async function finishStep(job: Job): Promise<number> {
  const state = loadState(job);
  if (!state) return 0;
  const code = await publish(job, feedbackOf(job, state), state.result);
  clearState(job);
  return code;
}

function feedbackOf(job: Job, state: State): Feedback {
  return new Feedback(job.github, state.request, {
    ...job.policy,
    jobUrl: job.jobUrl,
    checkId: state.checkId,
    onCheckRun: (checkId) => saveState(job, Object.assign(state, { checkId })),
  });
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
