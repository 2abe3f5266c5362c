import {
  exactText,
  maskSecrets,
  maskSecretsIn,
  messageOf,
  nearMatches,
  quote,
  respellRefused,
  usageError,
  valueAt,
} from "@benchgate/task";
import { plainOf, readYaml, YamlFault, type Yaml } from "@benchgate/task/yaml";
import { isMap, isNode, isScalar, isSeq, type Pair, type YAMLMap } from "yaml";
import { z } from "zod";

const MOST_MIB = 8;
const LIMITS = { depth: 64, values: 500_000 };
const MOST_PROBLEMS = 50;

const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys with values",
  record: "keys with values",
};

export interface Problem {
  path: string[];
  message: string;
}

/** A value that the caller put in place of the file's. */
export interface Edit {
  path: string[];
  /** As it was typed. */
  text?: string;
}

export interface YamlFormat<T> {
  schema: z.ZodType<T>;
  /** Changes the content before it is checked, and says which of the changes are the caller's. */
  edit?: (content: unknown) => Edit[];
  /** Where adapters' options are. A number there that would print otherwise, as 1.10 does, stays text. */
  adapterOptions?: (content: unknown) => string[][];
  /** Tables in which `null` lifts a limit. There, a key with nothing after it is left out, and keeps its default. */
  limits?: readonly string[][];
  /** What is wrong that the schema cannot see. */
  check?: (value: T) => Problem[];
}

/** Reads YAML or JSON by a schema. Every problem is reported with its line. `name` is what messages call the file. */
export function parseYaml<T>(
  bytes: Uint8Array,
  name: string,
  { schema, edit, adapterOptions, limits = [], check }: YamlFormat<T>,
): T {
  const { yaml, content: written } = read(bytes, name);
  const edits = edit?.(written) ?? [];
  const find = finder(yaml);
  const editOf = (path: readonly string[]): Edit | undefined =>
    edits.findLast(
      (each) => startsWith(path, each.path) || (startsWith(each.path, path) && !find(path).node),
    );
  const typedAt = (path: readonly string[], value: unknown): string | undefined => {
    if (typeof value === "string" || (typeof value === "object" && value !== null)) return undefined;
    const edited = editOf(path);
    if (edited) return edited.path.length === path.length ? edited.text : undefined;
    const { node } = find(path);
    return isScalar(node) && node.value === value ? node.source : undefined;
  };

  for (const path of adapterOptions?.(written) ?? []) {
    const options = valueAt(written, path);
    for (const key of keysOf(options)) {
      const value = valueAt(options, [key]);
      if (typeof value === "number" || typeof value === "boolean")
        Reflect.set(options as object, key, asTyped(value, typedAt([...path, key], value)));
    }
  }

  for (const path of limits)
    for (const key of keysOf(valueAt(written, path)))
      if (typedAt([...path, key], null) === "") Reflect.deleteProperty(valueAt(written, path) as object, key);

  const first = schema.safeParse(written);
  const content = first.success ? written : respellRefused(written, first.error.issues, typedAt);
  const result = content === written ? first : schema.safeParse(content);
  const problems = result.success
    ? (check?.(result.data) ?? [])
    : result.error.issues.slice(0, MOST_PROBLEMS).flatMap((issue) => schemaProblems(issue, schema, content));
  if (result.success && problems.length === 0) return result.data;
  const lines = problems.slice(0, MOST_PROBLEMS).map(({ path, message }) => {
    const place = editOf(path) ? "--override or a flag" : `${name}:${yaml.lineAt(find(path).offset)}`;
    return `${name && `${place}: `}${path.join(".") || "the file"}: ${message}`;
  });
  throw usageError("bad-config", lines.join("\n"));
}

function read(bytes: Uint8Array, name: string): { yaml: Yaml; content: unknown } {
  try {
    const yaml = readYaml(exactText(bytes, MOST_MIB), LIMITS);
    return { yaml, content: plainOf(yaml) ?? {} };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw usageError("bad-config", `${name}: ${messageOf(error)}.`);
    throw usageError("bad-config", `${name}:${error.line}: not valid YAML: ${error.message}`);
  }
}

export function keysOf(value: unknown): string[] {
  return typeof value === "object" && value !== null ? Object.keys(value) : [];
}

function asTyped(value: number | boolean, text = String(value)): unknown {
  return text === String(value) ? value : text;
}

function startsWith(path: readonly string[], start: readonly string[]): boolean {
  return start.every((key, index) => key === path[index]);
}

/** An adapter's option. Its schema says later whether `1.10` is a number or text. */
export function parseSetting(setting: string): [key: string, value: unknown] {
  const [key, value, text] = splitSetting(setting);
  return [key, typeof value === "number" || typeof value === "boolean" ? asTyped(value, text) : value];
}

/** Reads `KEY=VALUE` from a command line. The value is YAML, so that numbers, booleans and lists keep their type. */
export function splitSetting(setting: string): [key: string, value: unknown, text: string] {
  const [, key, text] = /^([^=]+)=(.*)$/s.exec(setting) ?? [];
  if (key === undefined || text === undefined)
    throw usageError("bad-argument", `${JSON.stringify(maskSecrets(setting))} is not KEY=VALUE.`);
  try {
    return [key.trim(), text === "" ? text : plainOf(readYaml(text, LIMITS)), text.trim()];
  } catch {
    return [key.trim(), text, text];
  }
}

function schemaProblems(issue: z.core.$ZodIssue, schema: z.ZodType, content: unknown): Problem[] {
  const path = issue.path.map(String);
  if (issue.code === "invalid_union") {
    // Where only unknown keys keep a value from one of its forms, those keys are the problem.
    const near = issue.errors.find(
      (form) => form.length > 0 && form.every(({ code }) => code === "unrecognized_keys"),
    );
    if (near)
      return near.flatMap((inner) =>
        schemaProblems({ ...inner, path: [...issue.path, ...inner.path] }, schema, content),
      );
  }
  if (issue.code !== "unrecognized_keys") return [{ path, message: explain(issue, path, content) }];
  const known = keysAt(schema, path);
  return issue.keys.slice(0, MOST_PROBLEMS).map((key) => {
    const [near] = nearMatches(key, known);
    const choice = known.length > 0 ? `Use one of: ${known.join(", ")}.` : "Remove it.";
    return { path: [...path, key], message: `unknown key. ${near ? `Did you mean ${near}?` : choice}` };
  });
}

function explain(issue: z.core.$ZodIssue, path: string[], content: unknown): string {
  const value = valueAt(content, path);
  // Only what should be a number, a boolean or a choice is shown, since other values may be secrets.
  const shown = (isHarmless: boolean): string => {
    if (value === null || value === undefined) return ", and has no value. Give one, or remove the key.";
    return isHarmless && typeof value !== "object" ? `, and is ${quote(maskSecretsIn(value))}.` : ".";
  };
  if (issue.code === "invalid_value") return `must be ${issue.values.map(String).join(" or ")}${shown(true)}`;
  if (issue.code !== "invalid_type") return issue.message;
  if (value === undefined) return "is missing. Add it.";
  const isNumber = ["number", "int"].includes(issue.expected);
  const isSize = isNumber && /(Mb|_mb)$/.test(path.at(-1) ?? "");
  const kind = isSize ? "a size such as 4096 or 4G" : (KINDS[issue.expected] ?? issue.expected);
  const hasComma = isNumber && typeof value === "string" && value.includes(",");
  return `must be ${kind}${shown(isNumber || issue.expected === "boolean")}${hasComma ? " Write it without a comma, as in 1200.5." : ""}`;
}

/** A key that may be null, or of several forms, has a schema for each. */
function keysAt(schema: z.ZodType, path: readonly string[]): string[] {
  type Node = z.core.JSONSchema.JSONSchema;
  const forms = (node: z.core.JSONSchema._JSONSchema | undefined): Node[] =>
    typeof node === "object" ? [node, ...(node.anyOf ?? node.oneOf ?? node.allOf ?? []).flatMap(forms)] : [];
  const child = (node: Node, key: string): Node[] =>
    forms(
      node.properties?.[key] ??
        (Array.isArray(node.items) ? undefined : node.items) ??
        node.additionalProperties,
    );
  const nodes = path.reduce(
    (above, key) => above.flatMap((node) => child(node, key)),
    forms(z.toJSONSchema(schema, { io: "input" })),
  );
  return [...new Set(nodes.flatMap(({ properties = {} }) => Object.keys(properties)))];
}

/** Finds a path's node, and where the deepest part of the path that the document has begins. */
function finder({ document }: Yaml): (path: readonly string[]) => { node: unknown; offset: number } {
  const indexes = new Map<YAMLMap, Map<string, Pair>>();
  const pairOf = (map: YAMLMap, key: string): Pair | undefined => {
    if (!indexes.has(map))
      indexes.set(
        map,
        new Map(map.items.map((pair) => [isScalar(pair.key) ? String(pair.key.value) : "", pair])),
      );
    return indexes.get(map)?.get(key);
  };
  return (path) => {
    let node: unknown = document.contents;
    let offset = 0;
    for (const key of path) {
      const pair = isMap(node) ? pairOf(node, key) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const start = pair?.key ?? node;
      offset = (isNode(start) ? start.range?.[0] : undefined) ?? offset;
    }
    return { node, offset };
  };
}
