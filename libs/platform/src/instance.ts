import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { configSchema } from "@benchgate/config";
import { addPlugins } from "@benchgate/gate";
import { CONFIG_FILE, configForPath, rootOf } from "@benchgate/job-file";
import { loadPlugin, type Plugin } from "@benchgate/registry";
import { MANIFEST_FILE, readManifest } from "@benchgate/store";
import { SCHEMA_VERSION, usageError } from "@benchgate/task";
import { requireTrustedConfig, requireTrustedJob } from "@benchgate/trust";
import type { Benchgate, BenchgateOptions } from "./benchgate.js";
import { audit } from "./commands/audit.js";
import type { CallOptions } from "./commands/call.js";
import { check } from "./commands/check.js";
import { convert } from "./commands/convert.js";
import { doctor } from "./commands/doctor.js";
import { gateWithReport } from "./commands/gate.js";
import { parity } from "./commands/parity.js";
import { prune } from "./commands/prune.js";
import { resume } from "./commands/resume.js";
import { run } from "./commands/run.js";
import { score } from "./commands/score.js";
import { trust } from "./commands/trust.js";
import { view } from "./commands/view.js";
import { compose, type Platform } from "./compose.js";
import { hostOf } from "./home.js";

export { builtInRegistry } from "./compose.js";

/** Loads an instance's own plugins, and wires it. */
export async function startPlatform(options: BenchgateOptions): Promise<Platform> {
  const host = hostOf(options);
  const bare = compose(host, []);
  const plugins: Plugin[] = [];
  for (const source of options.plugins ?? []) plugins.push(await loadPlugin(source, host.cwd, bare.services));
  return plugins.length === 0 ? bare : compose(host, plugins);
}

/** The platform for a call on these paths: with the plugins of their configuration, which no other call sees. It rejects if that configuration is not trusted. */
export async function configured(
  platform: Platform,
  call: CallOptions,
  paths: readonly string[] = ["."],
  builds = false,
): Promise<Platform> {
  const { cwd } = platform;
  const { config: given } = call;
  const roots = new Set(paths.map((path) => rootOf(resolve(cwd, path), cwd)));
  let own: Platform | undefined;
  for (const root of roots) {
    // The command reads it again, and reports what is wrong with it.
    const read = await configForPath(root, given, cwd).catch(() => null);
    if (read?.file === undefined) continue;
    const { config, file } = read;
    const folder = dirname(file);
    await requireTrustedConfig(platform, { file, config, root, named: given !== undefined, builds }, call);
    if (config.plugins.length === 0) continue;
    if (given === undefined && existsSync(join(folder, "task.toml"))) {
      const message = `${file} lies in a task, and a task may not run plugins on the host. If you trust it, name it with --config.`;
      throw usageError("bad-config", message);
    }
    await addPlugins((own ??= platform.fork()), config.plugins, folder);
  }
  return own ?? platform;
}

/** A job goes on with the plugins that it started with, though another commit may be checked out by now. */
async function ofJob(platform: Platform, call: CallOptions & { jobDir: string }): Promise<Platform> {
  const jobDir = resolve(platform.cwd, call.jobDir);
  const stored = (await readManifest(jobDir).catch(() => null))?.request;
  if (!stored) return platform;
  await requireTrustedJob(platform, join(jobDir, MANIFEST_FILE), call);
  const { repositoryRoot: root, configFile: file = join(root, CONFIG_FILE) } = stored;
  const { plugins } = stored.config;
  if (plugins.length === 0) return platform;
  await requireTrustedConfig(
    platform,
    { file, config: configSchema.parse({ plugins }), root, named: false },
    call,
  );
  const own = platform.fork();
  await addPlugins(own, plugins, dirname(file));
  return own;
}

/** A gate loads its own plugins: from the base commit, or from the file of `config`, which is checked here. */
async function ofGate(platform: Platform, call: CallOptions): Promise<Platform> {
  const { cwd } = platform;
  if (call.config === undefined) return platform;
  const file = resolve(cwd, call.config);
  // The gate makes a result of a file that does not load.
  const read = await configForPath(dirname(file), file, cwd).catch(() => null);
  if (read)
    await requireTrustedConfig(
      platform,
      { file, config: read.config, root: read.repositoryRoot, named: true, builds: false },
      call,
    );
  return platform;
}

/** `createBenchgate` without its check of options, for the CLI, which passes its flags along with them. */
export function createInstance(options: BenchgateOptions = {}): Benchgate {
  let started: Promise<Platform> | undefined;
  const platform = (): Promise<Platform> => (started ??= startPlatform(options));
  const at = async (request: CallOptions, paths?: readonly string[]): Promise<Platform> =>
    configured(await platform(), request, paths);
  const building = async (request: CallOptions, path = "."): Promise<Platform> =>
    configured(await platform(), request, [path], true);

  return {
    check: async (request) => check(await at(request, request.paths), request),
    run: async (request) => run(await building(request, request.path), request),
    resume: async (request) => resume(await ofJob(await platform(), request), request),
    gate: async (request) => gateWithReport(await ofGate(await platform(), request), request),
    audit: async (request) => audit(await building(request, request.path), request),
    convert: async (request) => convert(await at(request), request),
    score: async (request) => score(await building(request, request.task), request),
    parity: async (request) => parity(await building(request), request),
    view: async (request) => view(await platform(), request),
    doctor: async (request = {}) =>
      doctor(
        await configured(
          await platform(),
          request,
          request.ssh ? [] : [request.repo ?? "."],
          request.call !== undefined,
        ),
        request,
      ),
    prune: async (request = {}) => prune(await platform(), request),
    trust: async (request = {}) => trust(await platform(), request),
    plugins: async (request = {}) => ({
      schemaVersion: SCHEMA_VERSION,
      entries: (await at(request)).registry.list(),
    }),
  };
}
