import type { Command } from "commander";
import { examples } from "../flags/arguments.js";
import { sandboxOption } from "../flags/trials.js";
import { perform, type CommonFlags } from "../process/perform.js";
import { jobEnding } from "./run.js";

interface ScoreFlags extends CommonFlags {
  submission: string;
  jobsDir?: string;
  jobName?: string;
}

export function addScore(program: Command): Command {
  return program
    .command("score")
    .description("verify a ready submission")
    .argument("<task>", "the task's folder")
    .requiredOption("--submission <path>", "a folder, or a tar, tar.gz or zip archive")
    .addOption(sandboxOption())
    .option("-o, --jobs-dir <folder>", "where the job's folder goes (default: jobs)")
    .option("--job-name <name>", "the name of the job's folder (default: the time)")
    .option("--config <file>", "use this benchgate.yaml in place of the repository's")
    .addHelpText("after", examples("benchgate score tasks/word-count --submission my-answer"))
    .action((task: string, flags: ScoreFlags) =>
      perform(flags, async (invocation) =>
        jobEnding(await invocation.benchgate.score({ ...flags, ...invocation.common, task }), invocation),
      ),
    );
}
