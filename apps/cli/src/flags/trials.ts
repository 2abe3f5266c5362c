import { Option, type Command } from "commander";
import { repeated, wholeNumber } from "./arguments.js";

export function sandboxOption(): Option {
  return new Option(
    "-e, --env <sandbox>",
    "the sandbox provider: docker, local, daytona or auto (default: auto)",
  );
}

export function concurrencyOption(): Option {
  return new Option("-n, --n-concurrent <n>", "trials at a time (default: 4)").argParser(wholeNumber);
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
