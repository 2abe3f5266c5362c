import type { Command } from "commander";
import { examples, wholeNumber } from "../flags/arguments.js";
import { adapterOptions, withBenchmarkFlags, type BenchmarkFlags } from "../flags/benchmark.js";
import { sandboxOption } from "../flags/trials.js";
import { perform } from "../process/perform.js";

interface ParityFlags extends BenchmarkFlags {
  submission?: string;
  instance?: string;
  run?: string;
  sweep?: boolean;
  published?: string;
}

export function addParity(program: Command): Command {
  return withBenchmarkFlags(
    program
      .command("parity")
      .description("score the same submissions here and upstream, and compare every test"),
  )
    .option("--submission <path>", "one submission, with --instance")
    .option("--instance <id>", "the instance that --submission is for")
    .option("--run <path>", "the submissions of a run, as upstream stores it")
    .option("--sweep", "every instance, with a fixed stub as the submission")
    .option("--published <folder>", "score upstream's result files again, with no sandbox")
    .option(
      "-o, --output <folder>",
      "the folder for the record; use it again to resume (default: parity/ADAPTER)",
    )
    .addOption(sandboxOption())
    .option(
      "-n, --n-concurrent <n>",
      "comparisons at a time, where they need no image each (default: 4)",
      wholeNumber,
    )
    .addHelpText(
      "after",
      examples("benchgate parity programbench --sweep", "benchgate parity programbench --run my-run"),
    )
    .action((adapter: string, flags: ParityFlags) =>
      perform(flags, async (invocation) => {
        const { libraries, benchgate, common, terminal } = invocation;
        const options = await adapterOptions(flags, invocation);
        const document = await benchgate.parity({ ...flags, adapter, options, ...common });
        const exitCode = document.ok
          ? 0
          : Math.max(
              libraries.exitCodes.task,
              libraries.exitCodeOf(document.comparisons.map(({ error }) => error)),
            );
        return { document, text: libraries.parityToText(document, terminal), exitCode };
      }),
    );
}
