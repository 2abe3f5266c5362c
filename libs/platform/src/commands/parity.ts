import { join } from "node:path";
import { JobSecrets } from "@benchgate/job-file";
import { Converter, ParityRunner, type ParitySubject, type BenchmarkOptions } from "@benchgate/parity";
import { tokens } from "@benchgate/registry";
import { buildId } from "@benchgate/runner";
import { usageError, existingPath, resolvePath, type ParityOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { withCall, type CallOptions, type FleetCallOptions } from "../container/call.js";
import { withVariables } from "../container/compose.js";
import { settingsFor, withPluginsOfPaths } from "../container/configured.js";

/** Give one of `submission`, `run`, `sweep` and `published`. */
export interface ParityOptions extends CallOptions, FleetCallOptions, BenchmarkOptions {
  /** One submission, for `instance`. */
  submission?: string;
  instance?: string;
  /** A run as upstream stores it. */
  run?: string;
  /** Every instance, with the adapter's fixed stub. */
  sweep?: boolean;
  /** A folder of upstream's result files, to score again with no sandbox. */
  published?: string;
  /** The folder for the record. Use it again to resume. The default is `parity/ADAPTER`. */
  output?: string;
  sandbox?: string;
  concurrency?: number;
}

export async function parity(instance: Container, options: ParityOptions): Promise<ParityOutput> {
  const container = await withPluginsOfPaths(instance, options, ["."], true);
  const cwd = container.get(tokens.cwd);
  const subject = await subjectOf(options, cwd);
  const { config, repositoryRoot, configFile } = await settingsFor(container, cwd, options);
  const secrets = new JobSecrets(container.get(tokens.services).env);
  const stored = secrets.hideOptions(config);
  return withCall(withVariables(container, secrets.unset), options, async (call, control) => {
    const conversion = await call.get(Converter).open(options, stored, control);
    if ("submission" in subject) conversion.nameOf(subject.submission.instance);
    const { concurrency, sandbox, images, network } = config;
    const { source, output = join("parity", conversion.adapter) } = options;
    const request = {
      conversion,
      subject,
      selection: options,
      dir: resolvePath(cwd, output, "The output folder"),
      concurrency,
      settings: [source, options.options, stored.options, sandbox, images, network, await buildId()],
      scoring: { config: stored, configFile, repositoryRoot },
    };
    return call.get(ParityRunner).run(request, control);
  });
}

async function subjectOf(
  { submission, instance, run, sweep, published }: ParityOptions,
  cwd: string,
): Promise<ParitySubject> {
  const given = [submission, run, published, sweep ? true : undefined].filter((value) => value !== undefined);
  if (given.length !== 1 || (submission === undefined) !== (instance === undefined)) {
    throw usageError(
      "bad-argument",
      "Say what to compare with one of: --submission PATH with --instance ID, --run PATH, --sweep, --published FOLDER.",
    );
  }
  if (run !== undefined) return { run: await existingPath(cwd, run, "The run") };
  if (published !== undefined)
    return { published: await existingPath(cwd, published, "The published folder") };
  if (submission === undefined || instance === undefined) return { sweep: true };
  return { submission: { instance, path: await existingPath(cwd, submission, "The submission") } };
}
