import { appendFile } from "node:fs/promises";
import { connect, type GitHub, type Policy } from "@benchgate/github";
import { messageOf, usageError } from "@benchgate/task";
import { input, policyOf, required, type Env } from "./inputs.js";
import { StateFile } from "./state.js";

/** What the Action needs of the process that GitHub's runner started. Users' text is made harmless there. */
export interface ActionHost {
  env: Env;
  /** Aborts when the job is cancelled. */
  signal: AbortSignal;
  /** Takes whole lines. */
  log: (text: string) => void;
  warn: (message: string) => void;
  error: (message: string) => void;
  setOutput: (name: string, value: string) => void;
}

/** The workflow's job of which the Action is a step. */
export interface Job extends ActionHost {
  github: GitHub;
  policy: Policy;
  upstream: { url: string; token: string };
  jobUrl: string | undefined;
  stateFile: StateFile;
}

export function jobOf(host: ActionHost): Job {
  const { env, warn } = host;
  const repository = required(env, "GITHUB_REPOSITORY");
  const token = input(env, "github-token") || (env.GITHUB_TOKEN ?? "");
  if (token === "")
    throw usageError("bad-input", "The input github-token is empty. Leave it out to use the workflow's.");
  const home = `${(env.GITHUB_SERVER_URL || "https://github.com").replace(/\/+$/, "")}/${repository}`;
  return {
    ...host,
    github: connect({ apiUrl: env.GITHUB_API_URL || "https://api.github.com", token, repository, warn }),
    policy: policyOf(env),
    upstream: { url: `${home}.git`, token },
    jobUrl: env.GITHUB_RUN_ID ? `${home}/actions/runs/${env.GITHUB_RUN_ID}` : undefined,
    stateFile: new StateFile(env.BENCHGATE_ACTION_STATE, warn),
  };
}

export async function addToSummary({ env, warn }: ActionHost, markdown: string): Promise<void> {
  if (!env.GITHUB_STEP_SUMMARY) return;
  await appendFile(env.GITHUB_STEP_SUMMARY, markdown).catch((error: unknown) => {
    warn(`The job summary could not be written: ${messageOf(error)}`);
  });
}
