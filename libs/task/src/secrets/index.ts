// The one rule for what is secret. A value is secret by its name, or holds secrets by their shape.
import { judgeName } from "./names.js";
import { ASSIGNMENT_PATTERNS, SECRET_PATTERNS } from "./shapes.js";
import { STAND_IN_PREFIX } from "./stand-ins.js";

export { KEY_SHAPES } from "./shapes.js";
export * from "./stand-ins.js";

export const SECRET_MASK = "****";

const SWITCH = /^(true|false|yes|no|on|off|none|null|0|1)$/i;
const TEMPLATE = /^([A-Za-z]+ )?\$\{\w+(:-)?\}$/;
const FILE_PATH =
  /^(~|\.\.?|\/(home|Users|root|etc|run|var|tmp|opt|mnt))\/[\w./-]+$|^\/[\w./-]+\.(json|pem|key)$/;
const COUNT = /^[\d\s_.,]+$/;
/** Within a text, these are more often a function's argument or a field of data. */
const COMMON_WORD = /^(keys?|pass|auth|tokens)$/i;

type Span = readonly [start: number, end: number];

/** Whether a variable, option or header of this name is a secret, whatever it holds. */
export function isSecretName(name: string): boolean {
  return judgeName(name) === "secret";
}

/** Whether the value is a secret or holds one. With no value, the name decides. */
export function isSecret(name: string, value?: string): boolean {
  return value === undefined ? isSecretName(name) : spansOf(name, value).length > 0;
}

/** The secret parts of a value: all of it under a secret's name, or such as a URL's password. */
export function secretsOf(name: string, value: string): string[] {
  return spansOf(name, value).map((span) => value.slice(...span));
}

/** The text with each secret part replaced. Free text, such as a message, has no name. */
export function maskSecrets(
  text: string,
  name = "",
  replace: (secret: string) => string = () => SECRET_MASK,
): string {
  let [masked, done] = ["", 0];
  for (const [start, end] of spansOf(name, text)) {
    masked += text.slice(done, start) + replace(text.slice(start, end));
    done = end;
  }
  return masked + text.slice(done);
}

/** A copy of plain data, such as a plugin's options, with each secret replaced. `path` leads to its key. */
export function maskSecretsIn<T>(
  data: T,
  replace: (secret: string, path: readonly string[]) => string = () => SECRET_MASK,
): T {
  const visit = (value: unknown, name: string, path: readonly string[]): unknown => {
    if (typeof value === "string") return maskSecrets(value, name, (secret) => replace(secret, path));
    if (typeof value === "number")
      return isSecretName(name) && Math.abs(value) >= 1000 ? replace(String(value), path) : value;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value))
      return value.map((item, index) => visit(item, flagOf(value[index - 1]) ?? name, path));
    const entries = Object.entries(value).map(([key, item]) => [
      key,
      visit(item, nameOfEntry(key, value, name), [...path, key]),
    ]);
    return Object.fromEntries(entries);
  };
  return visit(data, "", []) as T;
}

/** In a list of arguments, a flag names the next one. */
function flagOf(argument: unknown): string | undefined {
  return typeof argument === "string" ? /^--([\w-]+)$/.exec(argument)?.[1] : undefined;
}

/** `{ name, value }` is a named value, and `api_keys: { openai }` names its entries. `auth: { type }` does not. */
function nameOfEntry(key: string, table: object, tableName: string): string {
  if (key === "value" && "name" in table && typeof table.name === "string") return table.name;
  const joined = `${tableName}_${key}`;
  return judgeName(key) === "plain" && judgeName(tableName) !== "plain" && /s$/i.test(tableName)
    ? joined
    : key;
}

function spansOf(name: string, value: string): Span[] {
  const text = value.trim();
  if (text === "") return [];
  const start = value.indexOf(text);
  const whole: Span[] = [[start, start + text.length]];
  if (!name.startsWith(STAND_IN_PREFIX)) return isSecretByName(name, text) ? whole : spansByShape(value);
  const spans = spansOf(name.slice(STAND_IN_PREFIX.length), value);
  return spans.length > 0 ? spans : whole;
}

function isSecretByName(name: string, value: string): boolean {
  const verdict = judgeName(name);
  if (verdict === "plain" || [SWITCH, TEMPLATE, FILE_PATH].some((form) => form.test(value))) return false;
  return verdict === "secret" || (value.length >= 8 && !COUNT.test(value));
}

function spansByShape(text: string): Span[] {
  const spans = SECRET_PATTERNS.flatMap((pattern) =>
    [...text.matchAll(pattern)].map(({ indices }) => indices?.[1]),
  );
  for (const pattern of ASSIGNMENT_PATTERNS)
    for (const { 1: name = "", 2: value = "", indices } of text.matchAll(pattern))
      if (!COMMON_WORD.test(name) && isSecretByName(name, value)) spans.push(indices?.[2]);
  const merged: [number, number][] = [];
  for (const [start, end] of spans.filter((span) => span !== undefined).sort(([a], [b]) => a - b)) {
    if (TEMPLATE.test(text.slice(start, end))) continue;
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  return merged;
}
