import type { Policy } from "@benchgate/github";
import type { GateOptions } from "@benchgate/platform";
import { usageError } from "@benchgate/task";

export type Env = Readonly<Record<string, string | undefined>>;

/** The inputs that a deploy server needs, and the secrets that usually fill them. */
const SERVER_SECRETS = {
  "ssh-host": "DEPLOY_HOST",
  "ssh-user": "DEPLOY_USER",
  "ssh-key": "DEPLOY_SSH_KEY",
  "repo-path": "DEPLOY_REPO_PATH",
};

/** What the free stages see of the job's variables: how to find programs, the engine and the network. */
const NO_SECRET =
  /^(PATH|HOME|USER|TMPDIR|LANG|LC_\w+|XDG_\w+|BENCHGATE_(HOME|DEBUG)|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINER_HOST|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|GIT_SSL_CAINFO|NODE_EXTRA_CA_CERTS|NPM_CONFIG_REGISTRY)$/i;

/** Empty if it is absent. The runner keeps a name's hyphens, and action.yml, which goes through a shell, cannot. */
export function input(env: Env, name: string): string {
  const variable = `INPUT_${name.toUpperCase()}`;
  return (env[variable] ?? env[variable.replaceAll("-", "_")] ?? "").trim();
}

/** A variable that the runner sets in every step. */
export function required(env: Env, name: string): string {
  const value = env[name];
  if (value) return value;
  throw usageError(
    "bad-input",
    `${name} is not set. This program is a step of a GitHub workflow. At a shell, use benchgate gate.`,
  );
}

/** The first choice is the default. */
export function choice<const T extends string>(env: Env, name: string, choices: readonly [T, ...T[]]): T {
  const given = input(env, name).toLowerCase() || choices[0];
  const chosen = choices.find((value) => value === given);
  if (chosen !== undefined) return chosen;
  throw usageError(
    "bad-input",
    `The input ${name} is ${JSON.stringify(given)}. Give one of: ${choices.join(", ")}.`,
  );
}

export function policyOf(env: Env): Policy {
  return {
    command: input(env, "command") || "/test-deploy",
    permission: choice(env, "permission", ["write", "association"]),
    requireSha: choice(env, "require-sha", ["false", "true"]) === "true",
    rerun: Number(env.GITHUB_RUN_ATTEMPT) > 1,
  };
}

export function listOf(env: Env, name: string): string[] | undefined {
  return input(env, name).match(/[^\s,]+/g) ?? undefined;
}

/** Nothing if no input names a server. An unset secret is an empty input, so a part of them is a mistake. */
export function serverOf(env: Env): Pick<GateOptions, "ssh" | "repo"> {
  const port = input(env, "ssh-port") || "22";
  const knownHosts = input(env, "known-hosts") || undefined;
  const needed = Object.entries(SERVER_SECRETS);
  const empty = needed.filter(([name]) => input(env, name) === "");
  if (empty.length === needed.length && port === "22" && knownHosts === undefined) return {};
  if (empty.length > 0) {
    const lines = empty.map(([name, secret]) => `The input ${name} is empty. Set the secret ${secret}.`);
    throw usageError(
      "bad-input",
      `${lines.join("\n")}\nTo gate on the runner, leave out all of the server's inputs.`,
    );
  }
  if (!/^[1-9]\d{0,4}$/.test(port) || Number(port) > 65_535)
    throw usageError("bad-input", "The input ssh-port is not a port. Give a number from 1 to 65535.");
  const timeout = input(env, "ssh-timeout");
  if (!/^([1-9]\d*)?$/.test(timeout))
    throw usageError("bad-input", "The input ssh-timeout is not a whole number of seconds.");
  const timeoutSec = timeout === "" ? undefined : Number(timeout);
  const [host, user, key] = [input(env, "ssh-host"), input(env, "ssh-user"), input(env, "ssh-key")];
  return {
    ssh: { host, user, key, port: Number(port), knownHosts, timeoutSec },
    repo: input(env, "repo-path"),
  };
}

/** The variables that a gate sees. Inputs hold the token and the key, so they are never among them. */
export function gateEnv(env: Env, free: boolean): Env {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => (free ? NO_SECRET.test(name) : !name.startsWith("INPUT_"))),
  );
}
