import {
  exactText,
  getOrAdd,
  loadYaml,
  maskSecrets,
  messageOf,
  respellRefused,
  usageError,
  valueAt,
  YamlFault,
  type Yaml,
} from "@benchgate/task";
import { isMap, isNode, isScalar, isSeq, type Pair, type YAMLMap } from "yaml";
import type { z } from "zod";
import { MOST_PROBLEMS, schemaProblems, type Problem } from "./problems.js";

// Because of this await, other libraries reach this file only through the `load.ts` files, which import it on first use.
const { plainOf, readYaml } = await loadYaml();

const MOST_MIB = 8;
const LIMITS = { depth: 64, values: 500_000 };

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

/** Reads one `KEY=VALUE` option of an adapter. Its schema says later whether `1.10` is a number or text. */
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

/** Finds a path's node, and where the deepest part of the path that the document has begins. */
function finder({ document }: Yaml): (path: readonly string[]) => { node: unknown; offset: number } {
  const indexes = new Map<YAMLMap, Map<string, Pair>>();
  const nameOf = (pair: Pair): string => (isScalar(pair.key) ? String(pair.key.value) : "");
  const pairOf = (map: YAMLMap, key: string): Pair | undefined =>
    getOrAdd(indexes, map, () => new Map(map.items.map((pair) => [nameOf(pair), pair]))).get(key);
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
