import { constants } from "node:os";
import type { BenchgateEvent } from "@benchgate/platform";
import { repeated, wholeNumber } from "../flags/arguments.js";
import type { CliCommand } from "../flags/command.js";
import { withFleetFlags } from "../flags/fleet.js";
import { SAME_INTERRUPT_MS } from "../process/interrupts.js";
import type { CommonFlags } from "../process/perform.js";

interface WorkerFlags extends CommonFlags {
  cpus?: number;
  memoryMb?: number;
}

export function addWorker(program: CliCommand): CliCommand {
  return withFleetFlags(program.command("worker").description("serve trials from a Temporal server"))
    .concurrencyOption("trials at a time (default: one for each CPU)")
    .option(
      "--cpus <n>",
      "the CPUs that its trials may declare together (default: the machine's)",
      wholeNumber,
    )
    .option("--memory-mb <n>", "the same for memory (default: the machine's)", wholeNumber)
    .option(
      "--allow-variable <name>",
      "a variable of this machine that jobs may read; may be repeated",
      repeated,
    )
    .addHelpText("after", "\nSIGTERM lets the running trials end. Ctrl-C hands them to other workers.")
    .examples("benchgate worker --temporal temporal.internal:7233 --store s3://bench/fleet")
    .action(work);
}

/** Unlike other commands, it takes SIGTERM as its regular end. */
async function work(flags: WorkerFlags): Promise<void> {
  const libraries = await import("../process/libraries.js");
  const { stdout, stderr } = process;
  const log = (line: string): void =>
    void stderr.write(`${new Date().toISOString()} ${libraries.printable(line)}\n`);
  const onEvent = (event: BenchgateEvent): void => {
    if (event.type === "notice") log(event.message);
    if (event.type !== "trial-finished") return;
    const { name, agent, status, reward, error } = event.trial;
    log(`${name} ${agent}: ${status} ${error?.kind ?? reward ?? ""}`);
  };

  const [drain, stop] = [new AbortController(), new AbortController()];
  let [exitCode, stoppedAt] = [0, 0];
  function stopWith(code: number, why: string): void {
    if (stop.signal.aborted) return;
    log(`${why} Handing the running trials back.`);
    [exitCode, stoppedAt] = [code, performance.now()];
    stop.abort();
  }
  process.on("SIGTERM", () => {
    log("Draining: the running trials end, and no more are taken.");
    drain.abort();
  });
  for (const name of ["SIGINT", "SIGHUP"] as const) {
    process.on(name, () => {
      if (stop.signal.aborted && performance.now() - stoppedAt > SAME_INTERRUPT_MS) process.exit(exitCode);
      stopWith(128 + constants.signals[name], `Interrupted by ${name}.`);
    });
  }
  process.on("uncaughtException", (error) =>
    stopWith(
      libraries.exitCodeOf([libraries.toFailure(error)]),
      `benchgate crashed: ${error.stack ?? error.message}`,
    ),
  );

  const { plugin: plugins, nConcurrent: concurrency, allowVariable: variables } = flags;
  const document = await libraries
    .worker({ ...flags, plugins, concurrency, variables, drain: drain.signal, stop: stop.signal, onEvent })
    .catch((cause: unknown) => {
      if (process.env.BENCHGATE_DEBUG) console.error(cause);
      const error = libraries.toFailure(cause);
      stderr.write(`error: ${libraries.printable(error.message)}\n`);
      exitCode = libraries.exitCodeOf([error]);
      return { schemaVersion: libraries.SCHEMA_VERSION, error };
    });
  stdout.write(flags.json ? `${JSON.stringify(document, null, 2)}\n` : "", () =>
    stderr.write("", () => process.exit(exitCode)),
  );
}
