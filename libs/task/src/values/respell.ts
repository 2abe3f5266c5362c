import { readBoolean, readChoice, readMegabytes, readNumber } from "./typed.js";

/** A schema's complaint. Zod's say what was expected; others' lead to no change. */
interface Issue {
  path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
  expected?: unknown;
  values?: unknown;
  /** Of a union, for each of its forms. */
  errors?: unknown;
  message: string;
}

/** How a number, a boolean or nothing at all was typed: `3.10`, not 3.1. */
export type TypedAt = (path: readonly string[], value: unknown) => string | undefined;

/**
 * A copy in which the values that a schema refused are in its spelling, where they can mean only one thing:
 * `"4"` for a number, `4G` for megabytes, `Local` for a choice. It is `content` itself if there are none.
 */
export function respellRefused(content: unknown, issues: readonly Issue[], typedAt?: TypedAt): unknown {
  let copy = content;
  const copied = new Set<unknown>();
  const own = (holder: unknown): Record<string, unknown> => {
    const result = copied.has(holder)
      ? holder
      : Array.isArray(holder)
        ? holder.slice()
        : { ...(holder as object) };
    copied.add(result);
    return result as Record<string, unknown>;
  };
  const done = new Set<string>();
  for (const { path, issue } of flatten(issues, [])) {
    const written = valueAt(content, path);
    const key = path.at(-1);
    if (key === undefined || path.includes("__proto__") || done.has(JSON.stringify(path))) continue;
    const value = respelled(issue, key, written, typedAt?.(path, written));
    if (value === undefined) continue;
    done.add(JSON.stringify(path));
    const root = own(copy);
    path.slice(0, -1).reduce((holder, part) => (holder[part] = own(holder[part])), root)[key] = value;
    copy = root;
  }
  return copy;
}

/** What plain data holds at a path of keys, if anything. */
export function valueAt(content: unknown, path: readonly string[]): unknown {
  const step = (holder: unknown, key: string): unknown =>
    typeof holder === "object" && holder !== null && Object.hasOwn(holder, key)
      ? Reflect.get(holder, key)
      : undefined;
  return path.reduce(step, content);
}

function flatten(issues: readonly Issue[], above: string[]): { path: string[]; issue: Issue }[] {
  return issues.flatMap((issue) => {
    const path = [
      ...above,
      ...(issue.path ?? []).map((part) => String(typeof part === "object" ? part.key : part)),
    ];
    return Array.isArray(issue.errors)
      ? flatten((issue.errors as Issue[][]).flat(), path)
      : [{ path, issue }];
  });
}

function respelled({ expected, values }: Issue, key: string, written: unknown, typed?: string): unknown {
  // A heading with nothing under it.
  if (written === null)
    return typed === "" && (expected === "object" || expected === "record") ? {} : undefined;
  if (expected === "string") return typed;
  if (expected === "boolean" && typeof written === "number") return readBoolean(String(written));
  if (typeof written !== "string") return undefined;
  if (expected === "boolean") return readBoolean(written);
  if (Array.isArray(values))
    return readChoice(written, values) ?? values.find((it) => it === readNumber(written));
  if (expected !== "number" && expected !== "int") return undefined;
  // A size of under 1 MB would round to 0, which often means no limit.
  const megabytes = /(Mb|_mb)$/.test(key) ? readMegabytes(written)?.megabytes : undefined;
  return readNumber(written) ?? (megabytes === 0 ? undefined : megabytes);
}
