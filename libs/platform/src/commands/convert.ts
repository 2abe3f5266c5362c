import { isDeepStrictEqual } from "node:util";
import { Conversion, type Config, type RunContext, type Selection } from "@benchgate/runner";
import { usageError, type ConvertOutput } from "@benchgate/task";
import type { Platform } from "../compose.js";
import { configForPath, settle, wholeNumber } from "../config/load.js";
import { existingPath, resolvePath, withContext, type CallOptions } from "./call.js";

/** Which benchmark, and which of its instances. Globs match an instance's id or its task's name. */
export interface BenchmarkOptions extends Selection {
  adapter: string;
  /** Where the benchmark lies. Without it, the adapter fetches a pinned copy. */
  source?: string;
  /** The adapter's options, over the configuration's. */
  options?: Readonly<Record<string, unknown>>;
}

export interface ConvertOptions extends CallOptions, BenchmarkOptions {
  /** The folder for the tasks. */
  output?: string;
  /** Only lists the instances. */
  list?: boolean;
  /** Replaces tasks that were edited since they were converted. */
  force?: boolean;
}

export async function convert(platform: Platform, options: ConvertOptions): Promise<ConvertOutput> {
  const { cwd, registry } = platform;
  if (options.output === undefined && !options.list)
    throw usageError("bad-argument", "Name the folder for the tasks with -o, or use --list.");
  const dir = options.list ? null : resolvePath(cwd, options.output ?? "", "The output folder");
  const config = settle((await configForPath(cwd, options.config, cwd)).config, {}, registry);
  return withContext(platform, options, async (context) => {
    const configured = { ...config.options.verifiers };
    const conversion = await openBenchmark(options, config, cwd, context);
    for (const [name, needed] of Object.entries(dir === null ? {} : config.options.verifiers)) {
      const keys = Object.keys(needed).filter(
        (key) => !isDeepStrictEqual(needed[key], configured[name]?.[key]),
      );
      if (keys.length === 0) continue;
      const message = `Tasks do not hold their verifier's options. Before you run these, set ${keys.join(", ")} under options.verifiers.${name} in benchgate.yaml too.`;
      context.onEvent({ type: "notice", message });
    }
    const instances = conversion.select(options);
    return dir === null ? conversion.list(instances) : conversion.write(instances, dir, options.force);
  });
}

/** It also adds to `config` what the benchmark's verifier must know of the adapter's options. */
export async function openBenchmark(
  request: BenchmarkOptions,
  config: Config,
  cwd: string,
  context: RunContext,
): Promise<Conversion> {
  const name = context.registry.canonicalName("adapters", request.adapter);
  if (request.limit !== undefined) wholeNumber("The limit", request.limit, 1);
  const source = request.source === undefined ? null : await existingPath(cwd, request.source, "The source");
  const adapter = await context.registry.get("adapters", name, {
    ...config.options.adapters[name],
    ...request.options,
  });
  const benchmark = await adapter.open(source, context.signal);
  for (const [verifier, options] of Object.entries(benchmark.verifierOptions ?? {})) {
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    config.options.verifiers[verifier] = {
      ...config.options.verifiers[verifier],
      ...Object.fromEntries(given),
    };
  }
  return new Conversion(name, benchmark, context);
}
