import type { VariableOptions } from "@benchgate/runner";
import type { Command } from "commander";
import type { Invocation } from "../process/perform.js";
import { repeated } from "./arguments.js";

export interface VariableFlags {
  allowVariable?: string[];
  yes?: boolean;
}

export function withVariableFlags(command: Command): Command {
  return command
    .option(
      "--allow-variable <name>",
      "a variable that other people's tasks may read; may be repeated",
      repeated,
    )
    .option("-y, --yes", "let other people's tasks read the variables that they ask for, but no model's key");
}

/** The user is asked only at a terminal. */
export function variableOptions(
  { allowVariable, yes }: VariableFlags,
  invocation: Invocation,
): VariableOptions {
  const asks = process.stdin.isTTY && process.stderr.isTTY && !yes;
  return {
    allowVariables: allowVariable,
    yes,
    confirmVariables: asks ? (names) => ask(names, invocation) : undefined,
  };
}

async function ask(names: readonly string[], { libraries, control }: Invocation): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const list = names.map((name) => `  ${libraries.printable(name)}\n`).join("");
  process.stderr.write(`Other people's tasks ask for these variables of yours:\n${list}Give them? [y/N] `);
  for await (const answer of createInterface({ input: process.stdin, signal: control.signal }))
    return /^\s*y(es)?\s*$/i.test(answer);
  return false;
}
