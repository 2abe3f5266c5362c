import type { Command, Option } from "commander";
import { code, codes, plain, table } from "./markdown.js";

/** A flag that this many commands have, with one meaning, is listed once. */
const SHARED_FROM = 3;

const withChildren = (command: Command): Command[] => [command, ...command.commands.flatMap(withChildren)];
const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
const shown = ({ options }: Command): Option[] => options.filter(({ hidden }) => !hidden);
const same = (a: Option, b: Option): boolean => a.flags === b.flags && a.description === b.description;
const rowOf = ({ flags, description }: Option): string[] => [code(flags), plain(description)];

export function flagsReference(program: Command): string {
  const commands = program.commands.flatMap(withChildren);
  const having = (option: Option): Command[] =>
    commands.filter((command) => shown(command).some((other) => same(option, other)));
  const shared = commands
    .flatMap(shown)
    .filter((option, n, all) => all.findIndex((other) => same(option, other)) === n)
    .filter((option) => having(option).length >= SHARED_FROM);
  const sharedRows = shared.map((option) => [...rowOf(option), codes(having(option).map(nameOf))]);
  return [
    ...commands.flatMap((command) => sectionOf(command, shared)),
    "## Shared flags",
    table(["Flag", "Means", "Commands"], sharedRows),
  ].join("\n\n");
}

function sectionOf(command: Command, shared: readonly Option[]): string[] {
  const isShared = (option: Option): boolean => shared.some((other) => same(option, other));
  const rows = [
    ...command.registeredArguments.map((it) => [code(it.name().toUpperCase()), plain(it.description)]),
    ...shown(command)
      .filter((option) => !isShared(option))
      .map(rowOf),
  ];
  const longNames = (options: Option[]): string => codes(options.flatMap(({ long }) => long ?? []));
  const inherited = longNames(shown(command).filter(isShared));
  const hidden = command.options.filter((option) => option.hidden).map(({ flags }) => flags);
  return [
    `## ${nameOf(command)}`,
    `${plain(command.description()).replace(/^./, (first) => first.toUpperCase())}.`,
    rows.length > 0 && table(["Argument", "Means"], rows),
    inherited && `[Shared flags](#shared-flags): ${inherited}.`,
    hidden.length > 0 && `Harbor's flags that \`--help\` leaves out: ${codes(hidden)}.`,
  ].filter((part) => typeof part === "string" && part !== "") as string[];
}
