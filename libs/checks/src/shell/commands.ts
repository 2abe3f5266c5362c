import { posix } from "node:path";
import { splitScript, type Words } from "./words.js";

/** What a simple command runs, without the keywords, assignments and wrappers before it. */
export interface Command extends Words {
  file: string;
  /** The program's last name, with no version: `/usr/bin/python3.12` is `python`. Empty if it runs none. */
  name: string;
  /** The program as written, and its arguments. */
  words: string[];
  args: string[];
  /** What runs next depends on it: it is a condition, a loop's head, or comes before `&&` or `||`. */
  decides: boolean;
}

export type Variables = Map<string, string>;

const BRANCHES = new Set(["if", "elif", "while", "until", "case"]);
const KEYWORDS = new Set([...BRANCHES, ..."then else fi do done esac ! { } time".split(" ")]);
const WRAPPERS = new Set("sudo env exec nohup nice timeout xargs export local readonly".split(" "));
const WRAPPER_OPTION = /^(-.*|\d[\d.]*[smh]?)$/;
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
const SHELL = /^(ba|da|z|k|a)?sh$/;
const MAX_VALUE = 300;
const MAX_NESTING = 3;

/** Fills in the variables that are known, and leaves the others as they are written. */
export function fill(word: string, variables: Variables): string {
  if (word.length > MAX_VALUE) return word;
  const filled = word.replace(
    /\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})/g,
    (written, bare?: string, braced?: string, fallback?: string) =>
      variables.get(bare ?? braced ?? "") ?? fallback ?? written,
  );
  return filled.length > MAX_VALUE ? word : filled;
}

function nameOf(program: string): string {
  return posix.basename(program).replace(/^(python|pip)[\d.]+$/, "$1");
}

function commandOf(
  { words, redirects, line, end, isCut }: Words,
  file: string,
  variables: Variables,
): Command {
  let decides = end === "&&" || end === "||";
  let isWrapped = false;
  let start = 0;
  for (const word of words) {
    const [, variable, value = ""] = ASSIGNMENT.exec(word) ?? [];
    const isOption = isWrapped && (WRAPPER_OPTION.test(word) || words[start - 1] === "-u");
    if (variable) variables.set(variable, fill(value, variables));
    else if (WRAPPERS.has(word)) isWrapped = true;
    else if (!KEYWORDS.has(word) && !isOption) break;
    decides ||= BRANCHES.has(word);
    start++;
  }
  const rest = words.slice(start).map((word) => fill(word, variables));
  const run = nameOf(rest[0] ?? "") === "python" && rest[1] === "-m" ? rest.slice(2) : rest;
  return {
    file,
    line,
    name: nameOf(run[0] ?? ""),
    words: run,
    args: run.slice(1),
    redirects: redirects.map((each) => ({ ...each, target: fill(each.target, variables) })),
    decides,
    end,
    isCut,
  };
}

/** The program text that an interpreter is given with `-c` or in a heredoc. */
export function inlineCode({ args, redirects, line }: Command): { body: string; line: number } | undefined {
  const flag = args.findIndex((arg) => /^-[a-z]{0,5}c$/.test(arg));
  if (flag >= 0) return { body: args[flag + 1] ?? "", line };
  const readsInput = args.includes("-") || args.every((arg) => arg.startsWith("-"));
  return readsInput ? redirects.find(({ heredoc }) => heredoc)?.heredoc : undefined;
}

/** The commands in order. Those that `sh -c` or a shell's heredoc holds stand in that shell's place. */
export async function commandsIn(
  list: readonly Words[],
  file: string,
  variables: Variables = new Map(),
  depth = 0,
): Promise<Command[]> {
  const lists: Command[][] = [];
  for (const words of list) {
    const command = commandOf(words, file, variables);
    const inner = SHELL.test(command.name) && depth < MAX_NESTING ? inlineCode(command) : undefined;
    if (inner)
      lists.push(await commandsIn(await splitScript(inner.body, inner.line), file, variables, depth + 1));
    lists.push([inner ? { ...command, name: "", words: [], args: [] } : command]);
  }
  return lists.flat();
}

/** The arguments that are not options. `valued` names the options whose value is the next argument. */
export function operandsOf(args: readonly string[], valued: readonly string[] = []): string[] {
  return args.filter((arg, index) => !arg.startsWith("-") && !valued.includes(args[index - 1] ?? ""));
}

/** The values of options, given as `--name value` or `--name=value`. */
export function valuesOf(args: readonly string[], names: readonly string[]): string[] {
  return args.flatMap((arg, index) => {
    if (names.includes(arg)) return args.slice(index + 1, index + 2);
    const name = names.find((each) => arg.startsWith(`${each}=`));
    return name ? [arg.slice(name.length + 1)] : [];
  });
}
