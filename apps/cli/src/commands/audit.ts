import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { concurrencyOption, sandboxOption } from "../flags/trials.js";
import { perform, type CommonFlags } from "../process/perform.js";

export function addAudit(program: Command): Command {
  return program
    .command("audit")
    .description("test a task's verifier with cheat probes, mutants and repeats")
    .argument("<path>", "a task, or a folder of tasks")
    .addOption(sandboxOption())
    .addOption(concurrencyOption())
    .option("--config <file>", "use this benchgate.yaml in place of the repository's")
    .addHelpText(
      "after",
      examples("benchgate audit tasks/word-count", "benchgate audit tasks -e local --json"),
    )
    .action((path: string, flags: CommonFlags) =>
      perform(flags, async ({ libraries, benchgate, common, terminal }) => {
        const document = await benchgate.audit({ path, ...common });
        const failed = document.tasks.every((task) => task.ok) ? 0 : libraries.exitCodes.task;
        const exitCode = Math.max(failed, libraries.exitCodeOf(document.tasks.map((task) => task.error)));
        return { document, text: libraries.auditToText(document, terminal), exitCode };
      }),
    );
}
