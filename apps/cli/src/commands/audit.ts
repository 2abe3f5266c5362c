import type { CliCommand } from "../flags/command.js";

export function addAudit(program: CliCommand): CliCommand {
  return program
    .command("audit")
    .description("test a task's verifier with cheat probes, mutants and repeats")
    .argument("<path>", "a task, or a folder of tasks")
    .sandboxOption()
    .concurrencyOption()
    .configOption()
    .examples("benchgate audit tasks/word-count", "benchgate audit tasks -e local --json")
    .performs(async ({ libraries, benchgate, common, terminal }, path: string) => {
      const document = await benchgate.audit({ path, ...common });
      const failed = document.tasks.every((task) => task.ok) ? 0 : libraries.exitCodes.task;
      const exitCode = Math.max(failed, libraries.exitCodeOf(document.tasks.map((task) => task.error)));
      return { document, text: libraries.auditToText(document, terminal), exitCode };
    });
}
