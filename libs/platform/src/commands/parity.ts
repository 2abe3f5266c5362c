import { join } from "node:path";
import { JobSecrets, configForPath, settle } from "@benchgate/job-file";
import { runParity, openBenchmark, type ParitySubject, type BenchmarkOptions } from "@benchgate/parity";
import {
  configurationOf,
  usageError,
  existingPath,
  resolvePath,
  type BenchgateEvent,
  type ParityOutput,
} from "@benchgate/task";
import { buildId } from "../build-id.js";
import type { Platform } from "../compose.js";
import { withContext, type CallOptions, type FleetCallOptions } from "./call.js";
import { scoreSubmission } from "./score.js";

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

export async function parity(platform: Platform, options: ParityOptions): Promise<ParityOutput> {
  const { cwd, registry } = platform;
  const subject = await subjectOf(options, cwd);
  const { config: read, repositoryRoot, file } = await configForPath(cwd, options.config, cwd);
  const config = settle(read, options, registry);
  const secrets = new JobSecrets(platform.services.env);
  const stored = secrets.hideOptions(config);
  return withContext(secrets.givenTo(platform), options, async (context) => {
    const conversion = await openBenchmark(options, stored, cwd, context);
    if ("submission" in subject) conversion.nameOf(subject.submission.instance);
    // Each comparison is a job of its own, so its queue says nothing, and its notices repeat.
    const told = new Set<string>();
    const onEvent = (event: BenchgateEvent): void => {
      if (event.type !== "notice" || told.has(event.message)) return;
      told.add(event.message);
      context.onEvent(event);
    };
    const { concurrency, sandbox, images, network } = config;
    return runParity(
      {
        conversion,
        subject,
        selection: options,
        dir: resolvePath(cwd, options.output ?? join("parity", conversion.adapter), "The output folder"),
        concurrency,
        configuration: configurationOf(file),
        settings: [
          options.source,
          options.options,
          stored.options,
          sandbox,
          images,
          network,
          await buildId(),
        ],
        score: (request) =>
          scoreSubmission(
            { ...request, config: stored, configFile: file, repositoryRoot, cwd },
            { ...context, onEvent },
          ),
      },
      context,
    );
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
