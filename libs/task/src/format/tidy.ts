import { z } from "zod";
import { nearMatches } from "../suggest.js";
import { isTable, quote, type KeyPath } from "../values/keys.js";
import type { Report } from "../findings/rules.js";
import { configSchema } from "./schema.js";
import { respell } from "./spellings.js";
import type { Places } from "./key-places.js";

type Schema = z.core.$ZodType;

/** Keys that are surely meant as settings, even in a table that takes any key. */
const SETTING = /_(sec|mb)$|^(artifacts|allow_internet|network_mode|docker_image|cpus)$/;

/** Brings parsed TOML into the schema's spelling, and reports every key that the schema lacks. */
export function tidy(data: unknown, places: Places, report: Report): unknown {
  const homesByKey = findHomes();

  function visit(wrapped: Schema, path: KeyPath, value: unknown): unknown {
    const schema = formOf(unwrap(wrapped), value);
    if (schema instanceof z.ZodArray && Array.isArray(value)) {
      const isArtifacts = path.at(-1) === "artifacts";
      const items = value.map((item: unknown) =>
        isArtifacts && typeof item === "string" ? { source: item } : item,
      );
      return items.map((item, index) => visit(schema.element, [...path, index], item));
    }
    if (!isTable(value)) return visitValue(schema, path, value);
    const entries = Object.entries(value).map(([key, item]) => [key, visitKey(schema, path, key, item)]);
    return Object.fromEntries(entries);
  }

  function visitKey(table: Schema, above: KeyPath, key: string, value: unknown): unknown {
    const path = [...above, key];
    const shape = table instanceof z.ZodObject ? (table.shape as Record<string, Schema>) : {};
    const known = Object.hasOwn(shape, key) ? shape[key] : undefined;
    if (known) return visit(known, path, value);
    const isFree = table instanceof z.ZodRecord || (table instanceof z.ZodObject && table.def.catchall);
    if (!isFree && !(table instanceof z.ZodObject)) return value;
    const homes = !isFree || SETTING.test(key) ? (homesByKey.get(key) ?? []) : [];
    if (homes.length > 0) report("misplaced-key", path, `sets nothing here. Move it ${homes.join(" or ")}.`);
    else if (!isFree)
      report("unknown-key", path, `is not a known key, and sets nothing. ${guess(key, shape)}`);
    return table instanceof z.ZodRecord ? visit(table.valueType, path, value) : value;
  }

  function visitValue(schema: Schema, path: KeyPath, written: unknown): unknown {
    const { value, harbor, refusal } = respell(schema, path, written, places.typedAt(path) ?? quote(written));
    // Harbor takes anything under [metadata].
    if (harbor && path[0] !== "metadata")
      report("harbor-differs", path, `is read as ${quote(value)}. ${harbor}`);
    if (!refusal) return value;
    report("invalid-value", path, `${refusal}. It is ${quote(written)}.`);
    return undefined;
  }

  return visit(configSchema, [], data);
}

function unwrap(schema: Schema): Schema {
  const isWrapper =
    schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return isWrapper ? unwrap(schema.unwrap()) : schema;
}

/** Where a key takes a single value or a table, the one of the two that was written. */
function formOf(schema: Schema, value: unknown): Schema {
  if (!(schema instanceof z.ZodUnion)) return schema;
  return schema.options.find((option) => option instanceof z.ZodRecord === isTable(value)) ?? schema;
}

function guess(key: string, shape: Record<string, Schema>): string {
  const near = nearMatches(key.slice(0, 60), Object.keys(shape));
  return near.length > 0 ? `Did you mean ${near.join(" or ")}?` : "Remove it, or move it under [metadata].";
}

/** For each key of the schema, the outermost tables that take it. */
function findHomes(): Map<string, string[]> {
  const homes = new Map<string, string[]>();
  let level: { schema: Schema; name: string }[] = [{ schema: configSchema, name: "" }];
  while (level.length > 0) {
    const tables = level.flatMap(({ schema, name }) => {
      const outer = unwrap(schema);
      const table = outer instanceof z.ZodArray ? outer.element : outer;
      if (!(table instanceof z.ZodObject)) return [];
      const header = outer instanceof z.ZodArray ? `under [[${name}]]` : `under [${name}]`;
      const shape = table.shape as Record<string, Schema>;
      return [{ name, shape, home: name ? header : "to the top of the file, above the first table" }];
    });
    for (const key of tables.flatMap(({ shape }) => Object.keys(shape))) {
      if (homes.has(key)) continue;
      const takers = tables.filter(({ shape }) => Object.hasOwn(shape, key)).map(({ home }) => home);
      homes.set(key, takers);
    }
    level = tables.flatMap(({ name, shape }) =>
      Object.entries(shape).map(([child, schema]) => ({ schema, name: name ? `${name}.${child}` : child })),
    );
  }
  return homes;
}
