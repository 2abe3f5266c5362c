import { posix } from "node:path";
import { z } from "zod";
import { readSize } from "../values/typed.js";
import { splitPair } from "../build/instructions.js";

const SECONDS: Readonly<Record<string, number>> = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };
const WORD = /(?:"(?:[^"\\]|\\[^])*"|'[^']*'|\\[^]|[^\s"'\\])+/g;

export const text = z.string("must be text");
export const matching = (pattern: RegExp, wanted: string): z.ZodString =>
  z.string(`must be ${wanted}`).regex(pattern, `must be ${wanted}`);
export const listOf = <T extends z.ZodType>(item: T): z.ZodArray<T> => z.array(item, "must be a list");
export const table = <T extends z.ZodRawShape>(shape: T): z.ZodObject<T, z.core.$strict> =>
  z.strictObject(shape, "must be a mapping");

export const name = matching(
  /^[A-Za-z\d][\w.-]{0,252}$/,
  "a name of letters, digits, dots, dashes and underscores",
);
export const flag = matching(/^(true|yes|on|y|false|no|off|n)$/i, "true or false").transform((value) =>
  /^(t|y|on)/i.test(value),
);
export const whole = matching(/^-?\d{1,15}$/, "a whole number").transform(Number);
/** Nothing, as an unset `${CPUS}` gives, and 0 both mean no limit. */
export const amount = matching(/^(\d{1,9}(\.\d*)?|\.\d+)?$/, "a number").transform(
  (value) => Number(value) || undefined,
);

export const bytes = matching(/^(\d{1,15}(\.\d+)? ?([kmgt]i?)?b?)?$/i, "a size such as 512m").transform(
  (value) => Math.ceil(readSize(value)?.bytes ?? 0) || undefined,
);

/** Docker takes no limit under 6 MiB, so `4096` is a slip for megabytes. */
export const memory = bytes.refine(
  (value) => value === undefined || value >= 6 * 1024 ** 2,
  "is under 6 MiB, since a number alone counts bytes. Give a unit, as in 4096m",
);

/** In seconds. 0 leaves the default. */
export const duration = matching(
  /^(0|(\d{1,9}(\.\d+)?(ns|us|ms|s|m|h))+)$/,
  "a time such as 5s or 1m30s",
).transform(
  (value) =>
    [...value.matchAll(/([\d.]+)(\D+)/g)].reduce(
      (sum, [, count, unit = ""]) => sum + Number(count) * (SECONDS[unit] ?? 0),
      0,
    ) || undefined,
);

/** Podman joins a mount's fields with commas and colons, so a path that held one could name a host folder. */
export const mountPoint = matching(/^\/[^,:"\p{Cc}]*$/u, "an absolute path without commas, colons or quotes")
  .transform((path) => posix.resolve(path))
  .refine(
    (path) => !/^\/($|(proc|sys|benchgate)(\/|$))/.test(path),
    "cannot be /, or in /proc, /sys or /benchgate",
  );

/** Takes each of a value's spellings to one, which `schema` then reads. */
export function spelled<T extends z.ZodType>(
  rewrite: (value: unknown) => unknown,
  schema: T,
): z.ZodType<z.output<T>> {
  return z.preprocess(rewrite, schema);
}

export const oneOrMore = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  spelled((value) => (typeof value === "string" ? [value] : value), listOf(item));

/** A mapping, or a list of `NAME=value`. A name alone gives null. */
export const pairs = spelled(
  (value) =>
    Array.isArray(value) && value.every((item) => typeof item === "string")
      ? Object.fromEntries(value.map(splitPair).map(([key, given]) => [key, given ?? null]))
      : value,
  z.record(matching(/^[^=\s*\0]+$/, "a name"), text.nullable(), "must be a mapping, or a list of NAME=value"),
);

/** A mapping by name, or a list of names. */
export const byName = <T extends z.ZodType>(item: T): z.ZodType<Record<string, z.output<T>>> =>
  spelled(
    (value) => (Array.isArray(value) ? Object.fromEntries(value.map((key) => [String(key), null])) : value),
    z.record(
      name,
      spelled((value) => value ?? {}, item),
      "must be a mapping or a list, of plain names",
    ),
  );

/** A list, or a line that is split into words as a shell would. No shell runs it. */
export const words = spelled(
  (value) => (typeof value === "string" ? splitWords(value) : value),
  z.array(text, "must be a list, or a line whose quotes are closed"),
);

/** Unlike a shell, and so unlike `shlex`, Compose drops every backslash within double quotes. */
function splitWords(line: string): string[] | null {
  if (line.replace(WORD, "").trim() !== "") return null;
  return (line.match(WORD) ?? []).map((word) =>
    word.replace(
      /"((?:[^"\\]|\\[^])*)"|'([^']*)'|\\([^])/g,
      (_all, double?: string, single?: string, escaped?: string) =>
        double?.replace(/\\([^])/g, "$1") ?? single ?? escaped ?? "",
    ),
  );
}
