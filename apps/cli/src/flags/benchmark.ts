import { repeated, wholeNumber } from "./arguments.js";
import type { CliCommand } from "./command.js";

export type BenchmarkFlags<Options> = Omit<Options, "adapter" | "options"> & { option?: string[] };

/** The argument and flags with which `convert` and `parity` choose a benchmark's instances. */
export function withBenchmarkFlags(command: CliCommand): CliCommand {
  return command
    .argument("<adapter>", "the adapter, such as programbench or humaneval")
    .option("--source <path>", "where the benchmark lies (default: a pinned download)")
    .option("-i, --include <glob>", "only these instances; may be repeated", repeated)
    .option("-x, --exclude <glob>", "not these instances; may be repeated", repeated)
    .option("-l, --limit <n>", "at most this many instances", wholeNumber)
    .option("--option <key=value>", "an option of the adapter; may be repeated", repeated)
    .configOption();
}
