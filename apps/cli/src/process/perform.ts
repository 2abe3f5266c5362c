import type { Benchgate, RunOptions } from "@benchgate/platform";
import type { TerminalOptions } from "@benchgate/report";
import type { Failure } from "@benchgate/task";
import { Interrupts } from "./interrupts.js";
import { printJson } from "./print-json.js";
import { confirmVariables } from "./variables.js";

export interface CommonFlags {
  json?: boolean;
  plugin?: string[];
  trust?: boolean;
  config?: string;
  env?: string;
  nConcurrent?: number;
  nAttempts?: number;
  allowVariable?: string[];
  yes?: boolean;
}

/** The library's options for the flags that mean the same in every command. */
type CommonOptions = Pick<
  RunOptions,
  "trust" | "config" | "sandbox" | "concurrency" | "attempts" | "allowVariables" | "yes" | "confirmVariables"
> &
  Required<Pick<RunOptions, "signal" | "onEvent">>;

export interface Invocation {
  libraries: typeof import("./libraries.js");
  benchgate: Benchgate;
  common: CommonOptions;
  terminal: TerminalOptions;
}

export interface Ending {
  document: object;
  text: string;
  exitCode: number;
  /** What stopped the command, for standard error. */
  failure?: Failure | null;
}

/** Runs one command: loads the libraries, shows progress, prints the result and sets the exit code. */
export async function perform(
  flags: CommonFlags & { alreadyTold?: boolean },
  command: (invocation: Invocation) => Promise<Ending>,
): Promise<void> {
  // Loaded here, so that --help stays quick.
  const libraries = await import("./libraries.js");
  const { env, stdin, stdout, stderr } = process;
  const debug = (error: unknown): void => {
    if (env.BENCHGATE_DEBUG) console.error(error);
  };
  const interrupts = new Interrupts({
    signal: (name) => libraries.infrastructureError("interrupted", `Interrupted by ${name}.`),
    crash: (error) => {
      debug(error);
      return libraries.infrastructureError(
        "internal",
        `benchgate crashed: ${libraries.messageOf(error)}. Set BENCHGATE_DEBUG=1 for the stack trace.`,
      );
    },
  });
  const capable = env.TERM !== "dumb";
  const progress = new libraries.Progress(stderr, stderr.isTTY && capable);

  const { signal } = interrupts;
  const canAsk = stdin.isTTY && stderr.isTTY && !flags.yes;
  const ending = await command({
    libraries,
    benchgate: libraries.createInstance({ plugins: flags.plugin }),
    common: {
      signal,
      onEvent: (event) => progress.show(event),
      trust: flags.trust,
      config: flags.config,
      sandbox: flags.env,
      concurrency: flags.nConcurrent,
      attempts: flags.nAttempts,
      allowVariables: flags.allowVariable,
      yes: flags.yes,
      confirmVariables: canAsk ? (names) => confirmVariables(names, signal) : undefined,
    },
    terminal: {
      color: stdout.isTTY && capable && !env.NO_COLOR,
      columns: stdout.isTTY ? stdout.columns || undefined : undefined,
    },
  }).catch((error: unknown): Ending => {
    debug(error);
    const failure = libraries.toFailure(error);
    return {
      document: { schemaVersion: libraries.SCHEMA_VERSION, error: failure },
      text: "",
      exitCode: libraries.exitCodeOf([failure]),
      failure,
    };
  });

  progress.stop();
  if (flags.json) await printJson(ending.document, stdout);
  else stdout.write(ending.text);
  const failure =
    ending.failure ?? (interrupts.signal.aborted ? libraries.toFailure(interrupts.signal.reason) : null);
  if (failure && !flags.alreadyTold) stderr.write(`error: ${libraries.printable(failure.message)}\n`);
  process.exitCode = interrupts.exitCode ?? Math.max(ending.exitCode, libraries.exitCodeOf([failure]));
  // Nothing that a plugin left open may keep us alive. Empty writes complete once the output has gone.
  stdout.write("", () => stderr.write("", () => process.exit()));
}
