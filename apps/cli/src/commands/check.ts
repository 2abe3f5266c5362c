import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { perform, type CommonFlags } from "../process/perform.js";
import { writeOutput } from "../process/write-output.js";

export function addCheck(program: Command): Command {
  return program
    .command("check")
    .description("lint a task, or every task in a folder")
    .argument("<path...>", "tasks, or folders of tasks")
    .option("--config <file>", "use this benchgate.yaml in place of the repository's")
    .option("--sarif <file>", "also write the findings as SARIF, for code scanning")
    .addHelpText("after", examples("benchgate check tasks", "benchgate check tasks/word-count --json"))
    .action((paths: string[], flags: CommonFlags & { sarif?: string }) =>
      perform(flags, async ({ libraries, benchgate, common, terminal }) => {
        const document = await benchgate.check({ paths, ...common });
        const exitCode = document.tasks.every((task) => task.ok) ? 0 : libraries.exitCodes.task;
        const rules = (await benchgate.plugins(common)).entries.filter(({ kind }) => kind === "checks");
        const sarif = (): string => JSON.stringify(libraries.checkToSarif(document, rules), null, 2);
        const failure = flags.sarif === undefined ? null : await writeOutput("--sarif", flags.sarif, sarif());
        return { document, text: libraries.checkToText(document, terminal), exitCode, failure };
      }),
    );
}
