import type { RunOptions, RunOutput } from "@benchgate/platform";
import { repeated, single, wholeNumber } from "../flags/arguments.js";
import type { CliCommand } from "../flags/command.js";
import { loadEnvFile, overridesOf, withJobFlags } from "../flags/job.js";
import { perform, type CommonFlags, type Ending, type Invocation } from "../process/perform.js";

interface RunFlags extends CommonFlags, Pick<RunOptions, "job" | "agent" | "jobsDir" | "jobName"> {
  model?: string[];
  maxRetries?: number;
  envFile?: string;
}

export function addRun(program: CliCommand): CliCommand {
  const command = program
    .command("run")
    .description("run an agent on tasks, and write a job folder")
    .showHelpAfterError("Name tasks with -p PATH. Add --help to see the options.")
    .option("-p, --path <path>", "a task, or a folder of tasks", single)
    .option("-c, --job <file>", "a job file; the other flags win over it", single)
    .option("--override <key=value>", "change a key of the job file; may be repeated", repeated)
    .option("-a, --agent <name>", "the agent (default: oracle)", single)
    .option("-m, --model <name>", "the agent's model; may be repeated", repeated)
    .option("-k, --n-attempts <n>", "attempts at each task (default: 1)", wholeNumber)
    .concurrencyOption()
    .option("-r, --max-retries <n>", "retries of a trial that failed on our side (default: 1)", wholeNumber)
    .sandboxOption()
    .option("-o, --jobs-dir <folder>", "where the job's folder goes (default: jobs)")
    .option("--job-name <name>", "the name of the job's folder (default: the time)")
    .configOption();
  return withJobFlags(command)
    .examples(
      "benchgate run -p tasks/word-count",
      "benchgate run -p tasks -a nop -k 3 -e local",
      "benchgate run -c job.yaml --override n_attempts=5",
    )
    .action(async (flags: RunFlags) => {
      if (flags.envFile !== undefined) await loadEnvFile(flags.envFile, command);
      return perform(flags, async (invocation) => {
        const { benchgate, common } = invocation;
        const { model: models, maxRetries: retries } = flags;
        const options = { ...flags, ...overridesOf(command), models, retries, ...common };
        return jobEnding(await benchgate.run(options), invocation);
      });
    });
}

export function jobEnding(document: RunOutput, { libraries, terminal }: Invocation): Ending {
  const exitCode = libraries.exitCodeOf(document.trials.map((trial) => trial.error));
  return { document, text: libraries.runToText(document, terminal), exitCode };
}
