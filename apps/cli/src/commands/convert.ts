import type { ConvertOptions } from "@benchgate/platform";
import { withBenchmarkFlags, type BenchmarkFlags } from "../flags/benchmark.js";
import type { CliCommand } from "../flags/command.js";

type ConvertFlags = BenchmarkFlags<ConvertOptions> & { withBlobs?: boolean };

export function addConvert(program: CliCommand): CliCommand {
  return withBenchmarkFlags(program.command("convert"))
    .description("write an outside benchmark as task folders")
    .option("-o, --output <folder>", "the folder for the tasks")
    .option("--list", "only list the instances")
    .option("--force", "replace tasks that were edited since they were converted")
    .option("--with-blobs", "put the tests' data beside test.sh; short for --option withBlobs=true")
    .examples("benchgate convert humaneval -o tasks", "benchgate convert programbench -i 'jqlang*' -o tasks")
    .performs(async ({ libraries, benchgate, common, terminal }, adapter: string, flags: ConvertFlags) => {
      const given = await libraries.readSettings(flags.option ?? []);
      const options = flags.withBlobs ? { ...given, withBlobs: true } : given;
      const document = await benchgate.convert({ ...flags, adapter, options, ...common });
      const exitCode = libraries.exitCodeOf(document.tasks.map((task) => task.error));
      return { document, text: libraries.convertToText(document, terminal), exitCode };
    });
}
