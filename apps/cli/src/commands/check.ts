import type { CliCommand } from "../flags/command.js";
import { writeOutput } from "../process/write-output.js";

export function addCheck(program: CliCommand): CliCommand {
  return program
    .command("check")
    .description("lint a task, or every task in a folder")
    .argument("<path...>", "tasks, or folders of tasks")
    .configOption()
    .option("--sarif <file>", "also write the findings as SARIF, for code scanning")
    .examples("benchgate check tasks", "benchgate check tasks/word-count --json")
    .performs(
      async ({ libraries, benchgate, common, terminal }, paths: string[], flags: { sarif?: string }) => {
        const document = await benchgate.check({ paths, ...common });
        const exitCode = document.tasks.every((task) => task.ok) ? 0 : libraries.exitCodes.task;
        const rules = (await benchgate.plugins(common)).entries.filter(({ kind }) => kind === "checks");
        const sarif = (): string => JSON.stringify(libraries.checkToSarif(document, rules), null, 2);
        const failure = flags.sarif === undefined ? null : await writeOutput("--sarif", flags.sarif, sarif());
        return { document, text: libraries.checkToText(document, terminal), exitCode, failure };
      },
    );
}
