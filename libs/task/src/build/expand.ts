import { taskError } from "../errors.js";

/** A variable's value: undefined if it is unset, null if only the build can know it. */
export type Lookup = (name: string) => string | null | undefined;

/** In a heredoc's body, quotes are plain text. */
type Place = "word" | "quotes" | "body";

/** Stands for an unknown part. No Dockerfile that builds holds this character. */
const UNKNOWN = "\0";
const MAX_LENGTH = 65_536;
const MOST_DEPTH = 32;

class Scanner {
  private at = 0;
  private depth = 0;

  constructor(
    private readonly text: string,
    private readonly lookup: Lookup,
    private readonly escape: string,
    /** Gets the message of a `${NAME?message}` whose variable is unset. */
    private readonly onRequired?: (message: string) => never,
  ) {}

  /** Reads up to and past `closer`, or to the end. */
  read(closer: string | null, place: Place): string {
    let result = "";
    for (let next; (next = this.text[this.at++]) !== closer;) {
      if (next === undefined) {
        if (closer === null) break;
        throw new Error(`${this.text} lacks a closing ${closer}`);
      }
      if (next === "$") result += this.variable();
      else if (next === this.escape) result += this.escaped(place);
      else if (place === "word" && next === '"') result += this.read('"', "quotes");
      else if (place === "word" && next === "'") result += this.take(/^([^']*)'/, "a closing '");
      else result += next;
    }
    return result;
  }

  private escaped(place: Place): string {
    const next = this.text[this.at] ?? "";
    const special = ["$", this.escape, ...(place === "quotes" ? ['"'] : [])];
    if (place !== "word" && !special.includes(next)) return this.escape;
    this.at += 1;
    return next;
  }

  private take(pattern: RegExp, expected: string): string {
    const match = pattern.exec(this.text.slice(this.at));
    if (!match) throw new Error(`${this.text} lacks ${expected}`);
    this.at += match[0].length;
    return match[1] ?? "";
  }

  private variable(): string {
    const isBraced = this.text[this.at] === "{";
    const name = this.take(isBraced ? /^\{(\w+)/ : /^(\w*)/, "a variable's name");
    if (!name) return "$";
    const operator = isBraced ? this.take(/^(:?.)/, "a closing }") : "}";
    if (++this.depth > MOST_DEPTH)
      throw new Error(`its variables are nested deeper than the limit of ${MOST_DEPTH}`);
    const word = operator === "}" ? "" : this.read("}", "word");
    this.depth--;
    if (!/^(\}|:?[-+?])$/.test(operator)) {
      throw taskError("unsupported", `\${${name}${operator}…} is not supported`);
    }

    const value = this.lookup(name);
    if (value === null) return UNKNOWN;
    const isSet = operator.startsWith(":") ? Boolean(value) : value !== undefined;
    if (operator.endsWith("+")) return isSet ? word : "";
    if (operator.endsWith("-") && !isSet) return word;
    if (operator.endsWith("?") && !isSet) this.onRequired?.(`${name}: ${word || "it must be set"}`);
    return value ?? "";
  }
}

/** Removes quotes and fills in variables, as a builder does. Throws where a builder would stop. */
export function expandWord(
  text: string,
  variables: Readonly<Record<string, string>>,
  escape: string,
  place: "word" | "body" = "word",
): string {
  const lookup: Lookup = (name) => (Object.hasOwn(variables, name) ? variables[name] : undefined);
  return new Scanner(text, lookup, escape, (message) => {
    throw new Error(message);
  }).read(null, place);
}

/** What `expandWord` will give, told without building. Null if that cannot be known. Never throws. */
export function predictWord(word: string, lookup: Lookup, escape: string): string | null {
  let length = 0;
  const capped: Lookup = (name) => {
    const value = lookup(name);
    length += value?.length ?? 0;
    return length > MAX_LENGTH ? null : value;
  };
  try {
    const result = new Scanner(word, capped, escape).read(null, "word");
    return result.includes(UNKNOWN) ? null : result;
  } catch {
    // A path with a stray quote stays as written, so that a finding can name it.
    return word.includes("$") ? null : word;
  }
}
