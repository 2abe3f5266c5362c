import type { ScoreOptions } from "@benchgate/platform";
import type { CliCommand } from "../flags/command.js";
import { jobEnding } from "./run.js";

export function addScore(program: CliCommand): CliCommand {
  return program
    .command("score")
    .description("verify a ready submission")
    .argument("<task>", "the task's folder")
    .requiredOption("--submission <path>", "a folder, or a tar, tar.gz or zip archive")
    .sandboxOption()
    .option("-o, --jobs-dir <folder>", "where the job's folder goes (default: jobs)")
    .option("--job-name <name>", "the name of the job's folder (default: the time)")
    .configOption()
    .examples("benchgate score tasks/word-count --submission my-answer")
    .performs(async (invocation, task: string, flags: Omit<ScoreOptions, "task">) =>
      jobEnding(await invocation.benchgate.score({ ...flags, ...invocation.common, task }), invocation),
    );
}
