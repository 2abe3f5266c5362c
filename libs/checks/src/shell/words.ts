import { partsOf, readTree, type Node } from "../syntax/tree.js";
import { maskScript } from "./masks.js";

export interface Redirect {
  operator: string;
  target: string;
  /** The word that the operator touches, as `a` in `a>b`. */
  touches: string | null;
  heredoc?: { body: string; line: number };
}

/** A simple command, with any keywords before it. Words have lost their quotes, and a substitution is `$()`. */
export interface Words {
  words: string[];
  redirects: Redirect[];
  line: number;
  /** The operator that ends it, such as `&&`. */
  end: string;
  /** It is no command, but marks a script of which only the start was read. */
  isCut?: boolean;
}

const MAX_DEPTH = 50;
const SUBSTITUTIONS = ["command_substitution", "process_substitution"];
const EXPANSIONS = ["expansion", "arithmetic_expansion", "array"];
const WHOLE = new Set([...SUBSTITUTIONS, ...EXPANSIONS, "string", "heredoc_body"]);
const SEPARATOR = /^(&&?|\|[|&]?|;[;&]*|[()`]|[$<>]\()$/;
/** The grammar reads `>=` in `[ a >= b ]` as a comparison. To the shell it is `>` and a file named `=`. */
const REDIRECT = /^(<<-|&?[<>]+[&|]?)([=-]?)$/;

/** The simple commands of a Bash script. Those within a substitution come before the one that holds it. */
export function splitScript(text: string, firstLine = 1): Promise<Words[]> {
  const commands: Words[] = [];
  const [masked, heredocs] = maskScript(text, firstLine);

  // The grammar hangs a redirection on a whole list, and the arguments after it on the redirection.
  // So commands are put together from the tree's leaves, which also serves the parts that have syntax errors.
  function readList(list: Node, depth: number): void {
    let command: Words | undefined;
    /** The redirection whose target is being read, and the last one that opened a heredoc. */
    let redirect: Redirect | undefined, heredoc: Redirect | undefined;
    /** What closes the `[[` or `((` that is open. Within those, operators compare. */
    let closer: string | undefined;
    let at = list.startIndex;
    const finish = (end: string): void => {
      if (command) commands.push({ ...command, end });
      else if (end === "&&" || end === "||")
        commands.push({ words: [], redirects: [], line: firstLine, end });
      command = redirect = undefined;
    };
    for (const part of partsOf(list, WHOLE)) {
      const { type, startIndex, endIndex, startPosition } = part;
      if (type === "file_descriptor") continue;
      if (type === "heredoc_body" && heredoc) heredoc.heredoc = heredocOf(part, at, heredoc.operator);
      const gap = text.slice(at, startIndex).replace(/\\\r?\n/g, "");
      at = endIndex;
      if (!closer && (gap.includes("\n") || /^heredoc_(body|end)$/.test(type))) finish("\n");
      if (/^heredoc_(body|end)$/.test(type) || (closer === "))" && type !== closer)) continue;
      if (SEPARATOR.test(type)) {
        if (!closer) finish(type);
        continue;
      }
      command ??= { words: [], redirects: [], line: firstLine + startPosition.row, end: "" };
      const { words } = command;
      const [, operator, target = ""] = (!closer && REDIRECT.exec(type)) || [];
      if (operator) {
        // The grammar has no node for the dash in `python - <<END`.
        if (gap.trim() === "-") words.push("-");
        redirect = {
          operator,
          target,
          touches: gap ? null : (words.at(-1) ?? null),
          ...heredocs.get(startIndex),
        };
        command.redirects.push(redirect);
        if (/^<<-?$/.test(operator)) heredoc = redirect;
      } else if (redirect && !(gap && redirect.target)) {
        redirect.target += valueOf(part, depth);
      } else {
        redirect = undefined;
        words.push((gap ? "" : (words.pop() ?? "")) + valueOf(part, depth));
      }
      if (type === closer) closer = undefined;
      else if (type === "[[" || type === "((") closer = type === "[[" ? "]]" : "))";
    }
    finish("");
  }

  function valueOf(part: Node, depth: number): string {
    const { type } = part;
    const written = text.slice(part.startIndex, part.endIndex);
    if (SUBSTITUTIONS.includes(type)) {
      if (depth < MAX_DEPTH) readList(part, depth + 1);
      return "$()";
    }
    if (type === "string") return stringOf(part, depth);
    if (type === "raw_string") return written.slice(1, -1);
    if (type === "ansi_c_string") return unescaped(written.slice(2, -1));
    if (type === "heredoc_start") return written.replace(/["'\\]/g, "");
    return EXPANSIONS.includes(type) ? written : written.replace(/\\(.)/g, "$1");
  }

  function stringOf(string: Node, depth: number): string {
    let [value, at] = ["", string.startIndex + 1];
    for (const inner of string.namedChildren.filter(({ type }) => SUBSTITUTIONS.includes(type))) {
      value += unescaped(text.slice(at, inner.startIndex)) + valueOf(inner, depth);
      at = inner.endIndex;
    }
    return value + unescaped(text.slice(at, string.endIndex - 1));
  }

  /** The node lacks the blanks that the body starts with, so the body is cut from the end of the line before. */
  function heredocOf(node: Node, after: number, operator: string): Redirect["heredoc"] {
    const start = text.indexOf("\n", after) + 1;
    const body = text.slice(start, node.endIndex).replace(/(?<=^|\n)[ \t]+$/, "");
    const line = firstLine + node.endPosition.row - body.split("\n").length + 1;
    return { body: operator === "<<-" ? body.replace(/^\t+/gm, "") : body, line };
  }

  return readTree("bash", masked, (root, isCut) => {
    readList(root, 0);
    if (isCut) commands.push({ words: [], redirects: [], line: firstLine, end: "", isCut });
    return commands;
  });
}

/** Takes out the backslashes that double quotes give a meaning to. */
function unescaped(text: string): string {
  return text.replace(/\\(?:\n|([\\"'`$]))/g, "$1");
}
