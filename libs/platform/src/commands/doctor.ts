import { existsSync } from "node:fs";
import { configSchema, type Config } from "@benchgate/config";
import { GitRunner } from "@benchgate/git-runner";
import { configForPath, settle } from "@benchgate/job-file";
import type { SshOptions } from "@benchgate/remote";
import { kinds, tokens } from "@benchgate/registry";
import { Jobs, type CallControl } from "@benchgate/runner";
import { messageOf, SCHEMA_VERSION, resolvePath, type Diagnosis, type DoctorOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { deployClientOf, withCall, type CallOptions } from "../container/call.js";
import { withPluginsOfPaths } from "../container/configured.js";
import { diagnoseCredentials } from "../doctor/credentials.js";
import { diagnoseDisk, diagnoseGit, diagnoseSandboxes } from "../doctor/machine.js";
import { diagnoseModelCall } from "../doctor/model-call.js";

export interface DoctorOptions extends CallOptions {
  /** Checks a server, as a non-interactive login sees it, in place of this machine. */
  ssh?: SshOptions;
  /** A clone or a URL to check, whose `benchgate.yaml` is then the one in its work tree. */
  repo?: string;
  sandbox?: string;
  /** An agent, as `name` or `name:model`, with which to make one real model call. It costs money. */
  call?: string;
  /** The image of that call's sandbox. */
  image?: string;
}

/** `sentConfig` is what `config` held on the client, if this is the server. */
export async function doctor(
  instance: Container,
  options: DoctorOptions,
  sentConfig?: Config,
): Promise<DoctorOutput> {
  const { ssh } = options;
  const paths = (ssh ?? sentConfig) ? [] : [options.repo ?? "."];
  const container = await withPluginsOfPaths(instance, options, paths, options.call !== undefined);
  const diagnoses = await withCall(container, options, async (call, control) =>
    ssh
      ? (await deployClientOf(call)).diagnose(options, ssh, control)
      : diagnose(call, options, control, sentConfig),
  );
  const ok = diagnoses.every(({ status }) => status !== "error");
  return { schemaVersion: SCHEMA_VERSION, ok, diagnoses };
}

async function diagnose(
  container: Container,
  options: DoctorOptions,
  control: CallControl,
  sentConfig?: Config,
): Promise<Diagnosis[]> {
  const [cwd, registry] = [container.get(tokens.cwd), container.get(tokens.registry)];
  const { env, home } = container.get(tokens.services);
  const credentialsOf = (config: Config): Promise<Diagnosis[]> =>
    diagnoseCredentials(config, registry, container.get(tokens.gateway), env);
  const diagnoses: Diagnosis[] = await Promise.all([diagnoseGit(env), diagnoseDisk(home)]);
  const { repo } = options;
  const path = resolvePath(cwd, repo ?? ".", "--repo");
  const folder = existsSync(path) ? path : cwd;
  if (repo !== undefined)
    diagnoses.push(
      await diagnoseRepository(existsSync(path) ? path : repo, container.get(GitRunner), control.signal),
    );
  let settings = { config: settle(configSchema.parse({}), options, registry), repositoryRoot: cwd };
  try {
    const { config, repositoryRoot, file } = sentConfig
      ? { config: sentConfig, repositoryRoot: folder, file: "The file of --config" }
      : await configForPath(folder, options.config, cwd);
    const settled = settle(config, options, registry);
    for (const kind of kinds) {
      for (const [name, own] of Object.entries(settled.options[kind]))
        await registry.checkOptions(kind, name, own);
    }
    const credentials = await credentialsOf(settled);
    settings = { config: settled, repositoryRoot };
    const message =
      file === undefined ? "There is no benchgate.yaml, so the defaults apply." : `${file} is valid.`;
    diagnoses.push({ subject: "configuration", status: "ok", message }, ...credentials);
  } catch (error) {
    diagnoses.push(
      { subject: "configuration", status: "error", message: messageOf(error) },
      ...(await credentialsOf(settings.config)),
    );
  }
  diagnoses.push(...(await diagnoseSandboxes(settings.config, registry, env)));
  const { call, image = "debian:bookworm-slim" } = options;
  if (call !== undefined)
    diagnoses.push(
      await diagnoseModelCall({ agent: call, image, ...settings }, registry, container.get(Jobs), control),
    );
  return diagnoses;
}

async function diagnoseRepository(repo: string, git: GitRunner, signal: AbortSignal): Promise<Diagnosis> {
  const subject = "repository";
  try {
    const source = await git.reachSource(repo, signal);
    return { subject, status: "ok", message: `Pull requests come from ${source}, which answers.` };
  } catch (error) {
    return { subject, status: "error", message: messageOf(error) };
  }
}
