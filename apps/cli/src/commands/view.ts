import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { perform, type CommonFlags } from "../process/perform.js";

interface ViewFlags extends CommonFlags {
  output?: string;
  compare?: string;
  junit?: string;
  csv?: string;
}

export function addView(program: Command): Command {
  return program
    .command("view")
    .description("write results as one HTML file, and export them")
    .argument(
      "<path>",
      "a job folder (ours or Harbor's), the folder of a gate or an audit, or a parity folder",
    )
    .option("-o, --output <file>", "the HTML file (default: report.html in the folder)")
    .option("--compare <job-dir>", "an earlier job or gate, to compare with task by task")
    .option("--junit <file>", "also write JUnit XML")
    .option("--csv <file>", "also write CSV")
    .addHelpText(
      "after",
      examples("benchgate view jobs/nightly", "benchgate view jobs/new --compare jobs/old --csv trials.csv"),
    )
    .action((path: string, flags: ViewFlags) =>
      perform(flags, async ({ libraries, benchgate, common }) => {
        const document = await benchgate.view({ ...flags, path, ...common });
        const { report, junit, csv, notices } = document;
        const written = [report, junit, csv].flatMap((file) => (file === null ? [] : `Wrote ${file}`));
        return {
          document,
          text: libraries.printable(`${[...notices, ...written].join("\n")}\n`),
          exitCode: 0,
        };
      }),
    );
}
