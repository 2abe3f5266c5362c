import type { Failure, GateOutput } from "@benchgate/task";
import { input, type Env } from "./inputs.js";

/** Hides the token and the server's address in a result's messages. The runner does that in its log, but not in a comment. */
export function withoutSecrets(result: GateOutput, env: Env, token: string): GateOutput {
  const replacing = (name: string, secret: string, before: string, after: string) => {
    const value = input(env, name).replace(/[^\w-]/g, "\\$&");
    return (text: string): string =>
      value ? text.replace(new RegExp(before + value + after, "gi"), secret) : text;
  };
  const replacements = [
    replacing("repo-path", "DEPLOY_REPO_PATH", "(?<![\\w./-])", "(?![\\w-])"),
    replacing("ssh-user", "DEPLOY_USER", "(?<![\\w./-])", "(?=@)"),
    replacing("ssh-user", "DEPLOY_USER", "(?<=/home/)", "(?![\\w-])"),
    replacing("ssh-host", "DEPLOY_HOST", "(?<![\\w./-])", "(?![\\w-])"),
  ];
  const hide = (text: string): string =>
    replacements.reduce((hidden, replace) => replace(hidden), text).replaceAll(token, "***");
  const hideIn = (error: Failure | null): Failure | null =>
    error && { ...error, message: hide(error.message) };
  return {
    ...result,
    error: hideIn(result.error),
    notices: result.notices.map(hide),
    tasks: result.tasks.map((task) => ({ ...task, error: hideIn(task.error) })),
  };
}
