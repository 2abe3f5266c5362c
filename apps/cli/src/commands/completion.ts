import { Argument, type Command } from "commander";
import type { CliCommand } from "../flags/command.js";

/** The words that may follow a command, which is named by the words that lead to it. */
interface Level {
  path: string;
  commands: string[];
  flags: string[];
}

export function addCompletion(program: CliCommand): void {
  program
    .command("completion")
    .description("print the script that completes commands and flags in your shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(scripts)))
    .examples(
      'eval "$(benchgate completion bash)"   # in ~/.bashrc; for zsh, in ~/.zshrc after compinit',
      "benchgate completion fish > ~/.config/fish/completions/benchgate.fish",
    )
    .action(
      (shell: keyof typeof scripts) => void process.stdout.write(scripts[shell](levelsOf(program, ""))),
    );
}

function levelsOf(command: Command, path: string): Level[] {
  const choices = command.registeredArguments[0]?.argChoices ?? [];
  const flags = command
    .createHelp()
    .visibleOptions(command)
    .flatMap(({ long }) => long ?? []);
  return [
    { path, commands: [...command.commands.map((each) => each.name()), ...choices], flags },
    ...command.commands.flatMap((each) => levelsOf(each, `${path} ${each.name()}`)),
  ];
}

/** Where it offers nothing, the shell completes file names. */
function bash(levels: readonly Level[]): string {
  const cases = levels
    .toReversed()
    .map(
      ({ path, commands, flags }) =>
        `    "${path} "*) at="${path} " commands="${commands.join(" ")}" flags="${flags.join(" ")}" ;;`,
    );
  return `_benchgate() {
  local word=\${COMP_WORDS[COMP_CWORD]} before=" " at commands flags i
  for ((i = 1; i < COMP_CWORD; i++)); do before="$before\${COMP_WORDS[i]} "; done
  case $before in
${cases.join("\n")}
  esac
  COMPREPLY=()
  if [[ $word == -* ]]; then
    COMPREPLY=($(compgen -W "$flags" -- "$word"))
  elif [[ $before == "$at" ]]; then
    COMPREPLY=($(compgen -W "$commands" -- "$word"))
  fi
}
complete -o default -F _benchgate benchgate
`;
}

function fish(levels: readonly Level[]): string {
  const lines = levels.flatMap(({ path, commands, flags }) => {
    const when =
      path === "" ? "__fish_use_subcommand" : `__fish_seen_subcommand_from ${path.split(" ").at(-1) ?? ""}`;
    const start = `complete -c benchgate -n '${when}'`;
    const offered = commands.length > 0 ? [`${start} -f -a '${commands.join(" ")}'`] : [];
    return [...offered, `${start} ${flags.map((flag) => `-l ${flag.slice(2)}`).join(" ")}`];
  });
  return `${lines.join("\n")}\n`;
}

const scripts = {
  bash,
  zsh: (levels: readonly Level[]): string => `autoload -Uz bashcompinit && bashcompinit\n${bash(levels)}`,
  fish,
};
