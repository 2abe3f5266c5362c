import type { ComposeVariable } from "../model/task.js";

export type Lookup = (name: string, need: ComposeVariable["need"]) => string | undefined;

const MAX_LENGTH = 131_072;
const MOST_DEPTH = 32;
const REFERENCE = /\$(?:(\$)|([A-Za-z_]\w*)|\{(?:([A-Za-z_]\w*)(\}|:?[-+?]))?)|\}/g;

/** Fills in `$NAME` and `${NAME}` with its `-`, `+` and `?` forms, as Compose does. It throws a `SyntaxError`. */
export function interpolate(text: string, lookup: Lookup): string {
  let at = 0;

  /** A branch that is not `used` still names its variables, but needs none. */
  function read(depth: number, used: boolean): string {
    for (let result = ""; ;) {
      if (result.length > MAX_LENGTH || depth > MOST_DEPTH)
        throw new SyntaxError("is too long once it is filled in");
      REFERENCE.lastIndex = at;
      const match = REFERENCE.exec(text);
      if (!match && depth > 0) throw new SyntaxError("lacks a closing }");
      if (!match) return result + text.slice(at);
      const [whole, dollar, bare, braced, operator = "}"] = match;
      result += text.slice(at, match.index);
      at = match.index + whole.length;
      if (whole === "}" && depth > 0) return result;
      if (whole === "${") throw new SyntaxError("has a ${ that Compose cannot read. For a plain $, write $$");
      const name = bare ?? braced;
      result += name === undefined ? (dollar ?? whole) : variable(name, operator, depth, used);
    }
  }

  function variable(name: string, operator: string, depth: number, used: boolean): string {
    const sign = operator.at(-1);
    const need = !used || sign === "-" || sign === "+" ? "optional" : sign === "?" ? "required" : "wanted";
    const found = lookup(name, need);
    const value = operator.startsWith(":") && found === "" ? undefined : found;
    if (sign === "}") return value ?? "";
    const takesWord = sign === "+" ? value !== undefined : sign === "-" && value === undefined;
    const word = read(depth + 1, used && takesWord);
    return takesWord ? word : (value ?? "");
  }

  return read(0, true);
}
