#!/usr/bin/env node
import { CommanderError } from "commander";
import { perform } from "./process/perform.js";
import { createProgram } from "./program.js";

/** Set by the build. */
declare const BENCHGATE_VERSION: string;

const program = createProgram(BENCHGATE_VERSION);

// A reader such as `head` may leave early. The run still has to clean up and store its result.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

// By default, V8 lets garbage grow to four times what is live, which in a large job is most of our memory.
program.hook("preAction", async () =>
  (await import("node:v8")).setFlagsFromString("--heap-growing-percent=30"),
);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? 0 : (await import("./process/libraries.js")).exitCodes.usage;
  if (error.exitCode !== 0 && process.argv.includes("--json")) {
    const message = error.message.replace(/^error: /, "");
    await perform({ json: true, alreadyTold: true }, ({ libraries }) =>
      Promise.reject(libraries.usageError("bad-argument", message)),
    );
  }
}
