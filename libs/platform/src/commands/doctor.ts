import { existsSync } from "node:fs";
import { configSchema, type Config } from "@benchgate/config";
import { reachSource } from "@benchgate/git-runner";
import { configForPath, settle } from "@benchgate/job-file";
import type { SshOptions } from "@benchgate/remote";
import { messageOf, SCHEMA_VERSION, resolvePath, type Diagnosis, type DoctorOutput } from "@benchgate/task";
import type { Platform } from "../compose.js";
import { diagnoseCredentials } from "../doctor/credentials.js";
import { diagnoseDisk, diagnoseGit, diagnoseSandboxes } from "../doctor/machine.js";
import { diagnoseModelCall } from "../doctor/model-call.js";
import { withContext, type CallOptions } from "./call.js";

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
  platform: Platform,
  options: DoctorOptions,
  sentConfig?: Config,
): Promise<DoctorOutput> {
  const { ssh } = options;
  const diagnoses = await (ssh
    ? withContext(platform, options, async (context) =>
        (await import("@benchgate/remote")).diagnoseServer(platform, options, ssh, context),
      )
    : diagnose(platform, options, sentConfig));
  return {
    schemaVersion: SCHEMA_VERSION,
    ok: diagnoses.every(({ status }) => status !== "error"),
    diagnoses,
  };
}

async function diagnose(
  platform: Platform,
  options: DoctorOptions,
  sentConfig?: Config,
): Promise<Diagnosis[]> {
  const { cwd, registry } = platform;
  const diagnoses: Diagnosis[] = await Promise.all([diagnoseGit(platform), diagnoseDisk(platform)]);
  const { repo } = options;
  const path = resolvePath(cwd, repo ?? ".", "--repo");
  const folder = existsSync(path) ? path : cwd;
  if (repo !== undefined)
    diagnoses.push(await diagnoseRepository(platform, existsSync(path) ? path : repo, options));
  let settings: { config: Config; repositoryRoot: string } = {
    config: settle(configSchema.parse({}), options, registry),
    repositoryRoot: cwd,
  };
  try {
    const { config, repositoryRoot, file } = sentConfig
      ? { config: sentConfig, repositoryRoot: folder, file: "The file of --config" }
      : await configForPath(folder, options.config, cwd);
    const settled = settle(config, options, registry);
    for (const kind of ["adapters", "agents", "sandboxes", "verifiers", "checks"] as const) {
      for (const [name, own] of Object.entries(settled.options[kind]))
        await registry.checkOptions(kind, name, own);
    }
    const credentials = await diagnoseCredentials(platform, settled);
    settings = { config: settled, repositoryRoot };
    const message =
      file === undefined ? "There is no benchgate.yaml, so the defaults apply." : `${file} is valid.`;
    diagnoses.push({ subject: "configuration", status: "ok", message }, ...credentials);
  } catch (error) {
    diagnoses.push(
      { subject: "configuration", status: "error", message: messageOf(error) },
      ...(await diagnoseCredentials(platform, settings.config)),
    );
  }
  diagnoses.push(...(await diagnoseSandboxes(platform, settings.config)));
  const { call, image = "debian:bookworm-slim" } = options;
  if (call !== undefined)
    diagnoses.push(
      await withContext(platform, options, (context) => diagnoseModelCall(call, image, settings, context)),
    );
  return diagnoses;
}

async function diagnoseRepository(
  platform: Platform,
  repo: string,
  options: CallOptions,
): Promise<Diagnosis> {
  const subject = "repository";
  try {
    const source = await withContext(platform, options, ({ services, signal }) =>
      reachSource(services.env, repo, signal),
    );
    return { subject, status: "ok", message: `Pull requests come from ${source}, which answers.` };
  } catch (error) {
    return { subject, status: "error", message: messageOf(error) };
  }
}
