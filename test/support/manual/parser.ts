// The CLI's own parser, with its actions held back.
import { execFileSync } from "node:child_process";
import type { Command } from "commander";
import { createProgram } from "../../../apps/cli/src/program.js";
import { commandsIn } from "./pages.js";

export const program = createProgram("0.0.0");

const withChildren = (command: Command): Command[] => [command, ...command.commands.flatMap(withChildren)];
const all = withChildren(program);

let printed = "";
const print = (text: string) => void (printed += text);
for (const command of all) {
  command.configureOutput({ writeOut: print, writeErr: print });
  if (command !== program) command.action(() => undefined);
}

export const flags = all.flatMap(({ options }) =>
  options.flatMap(({ short, long }) => [short ?? [], long].flat()),
);

export const helpExamples = all.flatMap((command) => {
  printed = "";
  command.outputHelp();
  return commandsIn(`${command.name()} --help`, printed.split("\nExamples:\n")[1] ?? "");
});

/** Why the CLI refuses a line of shell that calls it, or null. */
export function refusalOf(line: string) {
  // With no PATH, nothing but the function can run.
  const script = `PATH=/nonexistent; benchgate() { printf '%s\\0' "$@"; }\n${line}`;
  const words = execFileSync("bash", ["-ec", script], { encoding: "utf8" }).split("\0").slice(0, -1);
  try {
    program.parse(words, { from: "user" });
    return null;
  } catch (error) {
    return error.exitCode === 0 ? null : error.message;
  }
}
