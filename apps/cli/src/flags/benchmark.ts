import type { Command } from "commander";
import type { CommonFlags, Invocation } from "../process/perform.js";
import { repeated, wholeNumber } from "./arguments.js";

export interface BenchmarkFlags extends CommonFlags {
  source?: string;
  include?: string[];
  exclude?: string[];
  limit?: number;
  option?: string[];
  output?: string;
}

/** The argument and flags with which `convert` and `parity` choose a benchmark's instances. */
export function withBenchmarkFlags(command: Command): Command {
  return command
    .argument("<adapter>", "the adapter, such as programbench or humaneval")
    .option("--source <path>", "where the benchmark lies (default: a pinned download)")
    .option("-i, --include <glob>", "only these instances; may be repeated", repeated)
    .option("-x, --exclude <glob>", "not these instances; may be repeated", repeated)
    .option("-l, --limit <n>", "at most this many instances", wholeNumber)
    .option("--option <key=value>", "an option of the adapter; may be repeated", repeated)
    .option("--config <file>", "use this benchgate.yaml in place of the repository's");
}

export async function adapterOptions(
  { option = [] }: BenchmarkFlags,
  { libraries }: Invocation,
): Promise<Record<string, unknown>> {
  return option.length > 0 ? libraries.readSettings(option) : {};
}
