// A secret that a job spells out is stored as `${BENCHGATE_SECRET_NAME}`, and filled in where it is used.
import { usageError } from "../errors.js";

export const STAND_IN_PREFIX = "BENCHGATE_SECRET_";
const STAND_IN = new RegExp(`\\$\\{(${STAND_IN_PREFIX}\\w+)\\}`, "g");

/** The stand-in variables that plain data reads. */
export function standInsOf(data: unknown): string[] {
  return [...new Set([...JSON.stringify(data ?? null).matchAll(STAND_IN)].map(([, name = ""]) => name))];
}

/** Plain data with its stand-ins' values. Data that has none is returned as it is. */
export function fillStandIns<T>(data: T, env: Readonly<Record<string, string | undefined>>): T {
  const names = standInsOf(data);
  if (names.length === 0) return data;
  const missing = names.filter((name) => env[name] === undefined);
  if (missing.length > 0)
    throw usageError("variable-missing", `The job's secrets are not stored. Export ${missing.join(", ")}.`);
  const fill = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.replace(STAND_IN, (_whole, name: string) => env[name] ?? "") : value;
  return JSON.parse(JSON.stringify(data), fill) as T;
}
