import { constants } from "node:os";
import { error, setOutput, warning } from "@actions/core";
import { printable } from "@benchgate/report";
import { infrastructureError, messageOf } from "@benchgate/task";
import { run } from "./run.js";

/** Keeps text from acting as a workflow command. The runner obeys a line that starts with `::`, and `##[` anywhere in a line. */
function escapeForLog(text: string): string {
  return printable(text)
    .replace(/^([^\S\n]*)::/gm, "$1| ::")
    .replaceAll("##[", "## [");
}

const controller = new AbortController();
let signalCode: number | undefined;

// The runner sends SIGINT, then SIGTERM, and kills us ten seconds after the first. Both mean the same.
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(name, () => {
    signalCode ??= 128 + constants.signals[name];
    const message =
      "The job was cancelled: by a newer command on this pull request, by hand, or by its time limit.";
    controller.abort(infrastructureError("interrupted", message));
  });
}
process.on("uncaughtException", (cause) => {
  warning(escapeForLog(cause instanceof Error ? (cause.stack ?? cause.message) : String(cause)));
  controller.abort(
    infrastructureError("internal", `benchgate crashed: ${messageOf(cause)}. See the job's log.`),
  );
});
process.stdout.on("error", () => undefined);

const code = await run({
  env: process.env,
  signal: controller.signal,
  log: (text) => process.stdout.write(escapeForLog(text)),
  warn: (message) => warning(escapeForLog(message)),
  error: (message) => error(escapeForLog(message)),
  setOutput,
});
process.stdout.write("", () => process.exit(signalCode ?? code));
