import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { variableOptions, type VariableFlags } from "../flags/variables.js";
import { perform, type CommonFlags } from "../process/perform.js";
import { jobEnding } from "./run.js";

interface ScoreFlags extends CommonFlags, VariableFlags {
  submission: string;
  env?: string;
  jobsDir?: string;
  jobName?: string;
  config?: string;
}

export function addScore(program: Command): Command {
  return program
    .command("score")
    .description("verify a ready submission")
    .argument("<task>", "the task's folder")
    .requiredOption("--submission <path>", "a folder, or a tar, tar.gz or zip archive")
    .option("-e, --env <sandbox>", "the sandbox provider: docker, local, daytona or auto (default: auto)")
    .option("-o, --jobs-dir <folder>", "where the job's folder goes (default: jobs)")
    .option("--job-name <name>", "the name of the job's folder (default: the time)")
    .option("--config <file>", "use this benchgate.yaml in place of the repository's")
    .addHelpText("after", examples("benchgate score tasks/word-count --submission my-answer"))
    .action((task: string, flags: ScoreFlags) =>
      perform(flags, async (invocation) => {
        const { benchgate, control } = invocation;
        return jobEnding(
          await benchgate.score({
            ...flags,
            ...variableOptions(flags, invocation),
            task,
            sandbox: flags.env,
            ...control,
          }),
          invocation,
        );
      }),
    );
}
