import type { Command } from "commander";
import { examples, wholeNumber } from "../flags/arguments.js";
import { variableOptions, type VariableFlags } from "../flags/variables.js";
import { perform, type CommonFlags } from "../process/perform.js";

interface AuditFlags extends CommonFlags, VariableFlags {
  env?: string;
  nConcurrent?: number;
  config?: string;
}

export function addAudit(program: Command): Command {
  return program
    .command("audit")
    .description("test a task's verifier with cheat probes, mutants and repeats")
    .argument("<path>", "a task, or a folder of tasks")
    .option("-e, --env <sandbox>", "the sandbox provider: docker, local, daytona or auto (default: auto)")
    .option("-n, --n-concurrent <n>", "trials at a time (default: 4)", wholeNumber)
    .option("--config <file>", "use this benchgate.yaml in place of the repository's")
    .addHelpText(
      "after",
      examples("benchgate audit tasks/word-count", "benchgate audit tasks -e local --json"),
    )
    .action((path: string, flags: AuditFlags) =>
      perform(flags, async (invocation) => {
        const { libraries, benchgate, control, terminal } = invocation;
        const { env: sandbox, nConcurrent: concurrency, config } = flags;
        const document = await benchgate.audit({
          path,
          sandbox,
          concurrency,
          config,
          ...variableOptions(flags, invocation),
          ...control,
        });
        const failed = document.tasks.every((task) => task.ok) ? 0 : libraries.exitCodes.task;
        const exitCode = Math.max(failed, libraries.exitCodeOf(document.tasks.map((task) => task.error)));
        return { document, text: libraries.auditToText(document, terminal), exitCode };
      }),
    );
}
