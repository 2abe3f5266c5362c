import type { ViewOptions } from "@benchgate/platform";
import type { CliCommand } from "../flags/command.js";

export function addView(program: CliCommand): CliCommand {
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
    .examples("benchgate view jobs/nightly", "benchgate view jobs/new --compare jobs/old --csv trials.csv")
    .performs(async ({ libraries, benchgate, common }, path: string, flags: Omit<ViewOptions, "path">) => {
      const document = await benchgate.view({ ...flags, path, ...common });
      const { report, junit, csv, notices } = document;
      const written = [report, junit, csv].flatMap((file) => (file === null ? [] : `Wrote ${file}`));
      const text = libraries.printable(`${[...notices, ...written].join("\n")}\n`);
      return { document, text, exitCode: 0 };
    });
}
