import { dirname } from "node:path";
import type { Config } from "@benchgate/config";
import { builtInRegistry, type CallOptions, type Platform } from "@benchgate/platform";
import { displayPath } from "@benchgate/runner";
import { someOf, usageError } from "@benchgate/task";
import { originOf, type Origin } from "./origin.js";
import { riskySettings } from "./risks.js";
import type { Subject } from "./subject.js";

type Call = Pick<CallOptions, "trust" | "signal">;

/** A configuration that a call is about to use. */
export interface ConfigInUse {
  /** Absolute. */
  file: string;
  config: Config;
  /** The folder that its base images are built from. */
  root: string;
  /** Whether the user named the file. */
  named: boolean;
  /** False if the call builds no base image from the disk. */
  builds?: boolean;
}

/** Rejects unless the configuration's plugins and risky settings are the default branch's, or trusted. It runs no plugin. */
export async function requireTrustedConfig(platform: Platform, used: ConfigInUse, call: Call): Promise<void> {
  if (call.trust) return;
  const builtIn = builtInRegistry(platform.services).list();
  const config = used.builds === false ? withoutBuilds(used.config) : used.config;
  if (config.plugins.length + riskySettings(config, builtIn).length === 0) return;
  const origin = await originOfFile(platform, used.file, call);
  if (!origin) return;
  const { configSubject } = await import("./subject.js");
  await refuseUntrusted(platform, await configSubject({ ...used, config }, origin, builtIn), used.named);
}

/** Rejects if a job file, or a job's manifest, came with other people's commits and is not trusted. */
export async function requireTrustedJob(platform: Platform, file: string, call: Call): Promise<void> {
  const origin = call.trust ? null : await originOfFile(platform, file, call);
  if (origin) await refuseUntrusted(platform, (await import("./subject.js")).jobSubject(file, origin), true);
}

export function originOfFile({ services }: Platform, file: string, call: Call): Promise<Origin | null> {
  return originOf(dirname(file), { services, signal: call.signal ?? new AbortController().signal });
}

async function refuseUntrusted({ services, cwd }: Platform, subject: Subject, named: boolean): Promise<void> {
  const { othersPartOf, requireUncommitted, untrustedOf } = await import("./judge.js");
  await requireUncommitted(services.home, subject.origin);
  const untrusted = await untrustedOf(
    named ? await othersPartOf(subject, services.home) : subject,
    services.home,
  );
  if (untrusted.length === 0) return;
  const { tree, problem = tree?.problem } = subject.origin;
  const file = displayPath(cwd, subject.file);
  const lines = [
    `${file} is not trusted. ${tree ? `These are not as on the default branch of ${tree.remote}:` : "It has:"}`,
    ...untrusted.map(({ name, changed }) => `  ${name}${changed.length > 0 ? ` (${someOf(changed)})` : ""}`),
    ...(problem === undefined ? [] : [problem]),
    `They can reach this machine and your keys. Read them, and accept them with: benchgate trust ${quoteForShell(file)}`,
    "For one call, add --trust.",
  ];
  throw usageError("untrusted", lines.join("\n"));
}

function withoutBuilds(config: Config): Config {
  const images = Object.entries(config.images).map(
    ([name, base]) => [name, { ...base, build: undefined }] as const,
  );
  return { ...config, images: Object.fromEntries(images) };
}

/** The name may be a stranger's, and the command is there to be pasted. */
function quoteForShell(path: string): string {
  const safe = path.replace(/^-/, "./-");
  return /^[\w/.-]+$/.test(safe) ? safe : `'${safe.replaceAll("'", "'\\''")}'`;
}
