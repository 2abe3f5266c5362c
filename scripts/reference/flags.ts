import type { Command, Option } from "commander";
import { code, codes, plain, table } from "./markdown.js";

const withChildren = (command: Command): Command[] => [command, ...command.commands.flatMap(withChildren)];
const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
const shown = ({ options }: Command): Option[] => options.filter(({ hidden }) => !hidden);
const same = (a: Option, b: Option): boolean => a.flags === b.flags && a.description === b.description;
const tableOf = (options: readonly Option[]): string =>
  table(
    ["Flag", "Means"],
    options.map(({ flags, description }) => [code(flags), plain(description)]),
  );

/** A flag that several commands have, with one meaning, is listed once, with the others that those commands share. */
export function flagsReference(program: Command): string {
  const commands = program.commands.flatMap(withChildren);
  const having = (option: Option): string[] =>
    commands.filter((command) => shown(command).some((other) => same(option, other))).map(nameOf);
  const shared = commands
    .flatMap(shown)
    .filter((option, n, all) => all.findIndex((other) => same(option, other)) === n)
    .filter((option) => having(option).length > 1);
  const groups = [...new Set(shared.map((option) => codes(having(option))))];
  const sharedRows = groups.flatMap((group) =>
    shared
      .filter((option) => codes(having(option)) === group)
      .map(({ flags, description }, n) => [n === 0 ? group : "", code(flags), plain(description)]),
  );
  return [
    ...commands.flatMap((command) =>
      sectionOf(
        command,
        shown(command).filter((option) => having(option).length === 1),
      ),
    ),
    "## Shared flags",
    table(["Commands", "Flag", "Means"], sharedRows),
  ].join("\n\n");
}

function sectionOf(command: Command, ownFlags: readonly Option[]): string[] {
  const summary = plain(command.description()).replace(/^./, (first) => first.toUpperCase());
  const takes = command.registeredArguments.map((argument) => {
    const name = code(argument.name().toUpperCase());
    const means = argument.argChoices ? codes(argument.argChoices) : plain(argument.description);
    return means ? ` ${name}: ${means}.` : ` It takes the ${name}.`;
  });
  const hidden = command.options
    .filter((option) => option.hidden)
    .map(({ flags }) => flags.replace(/ <.*/, ""));
  return [
    `## ${nameOf(command)}`,
    `${summary}.${takes.join("")}`,
    ...(ownFlags.length > 0 ? [tableOf(ownFlags)] : []),
    ...(hidden.length > 0 ? [`Harbor's flags that \`--help\` leaves out: ${codes(hidden)}.`] : []),
  ];
}
