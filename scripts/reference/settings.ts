import { configSchema } from "@benchgate/config";
import { jobFileSchema } from "@benchgate/job-file";
import { z } from "zod";
import { IDLE, REFUSED } from "../../libs/job-file/src/job/checks.js";
import { builtIns } from "./built-ins.js";
import { code, codes, plain, table } from "./markdown.js";

type Schema = z.core.JSONSchema.JSONSchema;
type Key = [path: string, schema: Schema];

const jsonOf = (schema: z.ZodType): Schema => z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
const nested = (value: unknown): Schema[] => (typeof value === "object" && value ? [value as Schema] : []);
const choicesOf = (schema: Schema): Schema[] => schema.anyOf?.flatMap(choicesOf) ?? [schema];

/** Every key at any depth. In a path, `*` is each entry of a list, and `NAME` a key that the user chooses. */
function keysOf(schema: Schema, prefix = ""): Key[] {
  return choicesOf(schema).flatMap(({ properties = {}, items, additionalProperties }) => [
    ...Object.entries(properties).flatMap(([name, value]) =>
      nested(value).flatMap((inner): Key[] => {
        const below = keysOf(inner, `${prefix}${name}.`);
        return below.length > 0 && !inner.description ? below : [[prefix + name, inner], ...below];
      }),
    ),
    ...nested(items).flatMap((item) => keysOf(item, `${prefix}*.`)),
    ...nested(additionalProperties).flatMap((value) => keysOf(value, `${prefix}NAME.`)),
  ]);
}

const TYPES: Record<string, string> = { string: "text", integer: "integer", array: "list", object: "map" };

function typeOf(schema: Schema): string {
  const types = choicesOf(schema).flatMap(({ type, enum: values }) => {
    if (values) return codes(values.map(String));
    return [type ?? []].flat().flatMap((name) => (name === "null" ? [] : (TYPES[name] ?? name)));
  });
  // A boolean may also be written as text.
  return types.includes("boolean") ? "boolean" : [...new Set(types)].join(" or ");
}

/** A long default, such as a prompt, is left to the key's description. */
function defaultOf({ default: value }: Schema): string {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? {});
  return ["{}", "[]"].includes(text) || text.length > 40 ? "" : code(text);
}

/** A default shows its key's type, so only the choices are listed beside it. */
function valueOf(schema: Schema): string {
  const preset = defaultOf(schema);
  const others = schema.enum?.filter((choice) => choice !== schema.default).map(String);
  if (!preset) return typeOf(schema);
  return others ? `**${preset}**, ${codes(others)}` : `**${preset}**`;
}

function keysTable(keys: readonly Key[]): string {
  return table(
    ["Key", "Value", "Means"],
    keys.map(([path, it]) => [code(path), valueOf(it), plain(it.description ?? "")]),
  );
}

/** The keys of `gate.budget` are those of `budget`, and the options have their own table. */
export function configurationReference(): string {
  return keysTable(keysOf(jsonOf(configSchema)).filter(([path]) => !/^(options|gate\.budget\.)/.test(path)));
}

/** Parts that have an option of one name and meaning share its row. */
export function optionsReference(): string {
  const all = builtIns.flatMap(({ kind, definition: { name, options } }) =>
    (options instanceof z.ZodType ? keysOf(jsonOf(options)) : []).map(([key, it]) => ({
      part: `${kind}.${name}`,
      row: [code(key), valueOf(it), plain(it.description ?? "")],
    })),
  );
  const partsWith = (row: string[]): string =>
    codes(all.filter((other) => other.row.join() === row.join()).map(({ part }) => part));
  const rows = all
    .filter(({ row }, n) => all.findIndex((other) => other.row.join() === row.join()) === n)
    .map(({ row }) => [partsWith(row), ...row]);
  return table(
    ["Of", "Key", "Value", "Means"],
    rows.map(([parts = "", ...row], n) => [parts === rows[n - 1]?.[0] ? "" : parts, ...row]),
  );
}

/** The keys that take effect, by what they lie under. An old spelling is listed without the keys under it. */
export function jobKeysReference(): string {
  const keys = keysOf(jsonOf(jobFileSchema));
  const old = keys.filter(([, it]) => it.description === "Old spelling").map(([path]) => `${path}.`);
  const rows = new Map<string, string[]>();
  for (const [path, schema] of keys) {
    if (path in REFUSED || path in IDLE || old.some((prefix) => path.startsWith(prefix))) continue;
    const [, parent, name = ""] = /^(?:(.*)\.)?(.+)$/.exec(path) ?? [];
    const note = schema.enum ? typeOf(schema) : plain(schema.description ?? "");
    const under = parent ? code(parent) : "The job";
    rows.set(under, [...(rows.get(under) ?? []), note ? `${code(name)} (${note})` : code(name)]);
  }
  return table(
    ["Under", "Keys"],
    [...rows].map(([under, names]) => [under, names.join(", ")]),
  );
}

function byReason(title: string, reasons: Readonly<Record<string, string>>): string {
  const keysWith = (reason: string): string[] =>
    Object.keys(reasons).filter((key) => reasons[key] === reason);
  const rows = [...new Set(Object.values(reasons))].map((reason) => [codes(keysWith(reason)), plain(reason)]);
  return table(["Keys", title], rows);
}

export const refusedKeysReference = (): string => byReason("Instead", REFUSED);
export const idleKeysReference = (): string => byReason("Why", IDLE);
