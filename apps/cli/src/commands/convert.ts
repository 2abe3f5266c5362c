import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { adapterOptions, withBenchmarkFlags, type BenchmarkFlags } from "../flags/benchmark.js";
import { perform } from "../process/perform.js";

interface ConvertFlags extends BenchmarkFlags {
  list?: boolean;
  force?: boolean;
  withBlobs?: boolean;
}

export function addConvert(program: Command): Command {
  return withBenchmarkFlags(
    program.command("convert").description("write an outside benchmark as task folders"),
  )
    .option("-o, --output <folder>", "the folder for the tasks")
    .option("--list", "only list the instances")
    .option("--force", "replace tasks that were edited since they were converted")
    .option("--with-blobs", "put the tests' data beside test.sh; short for --option withBlobs=true")
    .addHelpText(
      "after",
      examples(
        "benchgate convert humaneval -o tasks",
        "benchgate convert programbench -i 'jqlang*' -o tasks",
      ),
    )
    .action((adapter: string, flags: ConvertFlags) =>
      perform(flags, async (invocation) => {
        const { libraries, benchgate, common, terminal } = invocation;
        const options = {
          ...(await adapterOptions(flags, invocation)),
          ...(flags.withBlobs && { withBlobs: true }),
        };
        const document = await benchgate.convert({ ...flags, adapter, options, ...common });
        const exitCode = libraries.exitCodeOf(document.tasks.map((task) => task.error));
        return { document, text: libraries.convertToText(document, terminal), exitCode };
      }),
    );
}
