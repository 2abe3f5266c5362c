import type { ParityOptions } from "@benchgate/platform";
import { withBenchmarkFlags, type BenchmarkFlags } from "../flags/benchmark.js";
import type { CliCommand } from "../flags/command.js";

type ParityFlags = BenchmarkFlags<ParityOptions>;

export function addParity(program: CliCommand): CliCommand {
  return withBenchmarkFlags(program.command("parity"))
    .description("score the same submissions here and upstream, and compare every test")
    .option("--submission <path>", "one submission, with --instance")
    .option("--instance <id>", "the instance that --submission is for")
    .option("--run <path>", "the submissions of a run, as upstream stores it")
    .option("--sweep", "every instance, with a fixed stub as the submission")
    .option("--published <folder>", "score upstream's result files again, with no sandbox")
    .option(
      "-o, --output <folder>",
      "the folder for the record; use it again to resume (default: parity/ADAPTER)",
    )
    .sandboxOption()
    .concurrencyOption("comparisons at a time, where they need no image each (default: 4)")
    .examples("benchgate parity programbench --sweep", "benchgate parity programbench --run my-run")
    .performs(async ({ libraries, benchgate, common, terminal }, adapter: string, flags: ParityFlags) => {
      const options = await libraries.readSettings(flags.option ?? []);
      const document = await benchgate.parity({ ...flags, adapter, options, ...common });
      const ofErrors = libraries.exitCodeOf(document.comparisons.map(({ error }) => error));
      const exitCode = document.ok ? 0 : Math.max(libraries.exitCodes.task, ofErrors);
      return { document, text: libraries.parityToText(document, terminal), exitCode };
    });
}
