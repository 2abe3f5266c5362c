import { Option } from "commander";
import { single } from "../flags/arguments.js";
import type { CliCommand } from "../flags/command.js";
import { loadEnvFile } from "../flags/job.js";
import { perform, type CommonFlags } from "../process/perform.js";
import { jobEnding } from "./run.js";

interface ResumeFlags extends CommonFlags {
  jobPath?: string;
  taskErrors?: boolean;
  envFile?: string;
  quiet?: boolean;
}

export function addResume(program: CliCommand): CliCommand {
  return program
    .command("resume")
    .description("run the trials of a job that have no result, or that failed on our side")
    .usage("[options] <job-folder>")
    .argument("[job-folder]")
    .addOption(new Option("-p, --job-path <job-folder>", "as Harbor names it").argParser(single).hideHelp())
    .concurrencyOption("trials at a time (default: the job's)")
    .option("-e, --env <sandbox>", "the job's provider again; local accepts it for other people's tasks")
    .option("--task-errors", "also run the trials that ended in an error of the task's")
    .option("--config <file>", "take the budget, prices and capacity from this benchgate.yaml")
    .option("--env-file <file>", "read variables from this file", single)
    .option("-q, --quiet", "show no progress")
    .examples("benchgate resume jobs/2027-01-31__09-05-00")
    .action(async (folder: string | undefined, flags: ResumeFlags, command: CliCommand) => {
      const [jobDir, another] = [folder, flags.jobPath].filter((path) => path !== undefined);
      if (jobDir === undefined || another !== undefined)
        command.error("error: Name one job folder, as in: benchgate resume jobs/NAME");
      if (flags.envFile !== undefined) await loadEnvFile(flags.envFile, command);
      return perform(flags, async (invocation) => {
        const { benchgate, common } = invocation;
        const onEvent: typeof common.onEvent = (event) => {
          if (!flags.quiet || event.type === "notice") common.onEvent(event);
        };
        return jobEnding(await benchgate.resume({ ...flags, ...common, jobDir, onEvent }), invocation);
      });
    });
}
