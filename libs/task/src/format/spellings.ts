import { z } from "zod";
import { quote, type KeyPath } from "../values/keys.js";
import { readBoolean, readChoice, readMegabytes, readNumber } from "../values/typed.js";

/** A value in the schema's spelling. `harbor` says what Harbor does with it, where that differs. */
export interface Respelled {
  value: unknown;
  harbor?: string;
  /** Why it cannot be read. */
  refusal?: string;
}

/** 23 days. Timers overflow soon after, and then fire at once. */
const MAX_SECONDS = 2_000_000;

const refused = (instead: string): string => `Harbor refuses it. Write ${instead}.`;

/** Reads a single value as people type it. What it cannot read comes back as it was. */
export function respell(schema: z.core.$ZodType, path: KeyPath, value: unknown, typed: string): Respelled {
  const key = String(path.at(-1));
  if (schema instanceof z.ZodNumber) {
    if (path.at(-2) === "min_reward") return asNumber("min_reward", value);
    return /^(memory|storage)(_mb)?$/.test(key) ? asSize(key, value) : asNumber(key, value);
  }
  if (schema instanceof z.ZodBoolean) return asBoolean(value);
  if (schema instanceof z.ZodEnum) return asChoice(key, value, schema.options);
  // Only a date or a time is typed without quotes and comes here as text.
  const isBare = ["number", "boolean"].includes(typeof value) || /^\d/.test(typed);
  if (!(schema instanceof z.ZodString) || !isBare) return { value };
  const isUid = key === "user" && path.at(-2) !== "env" && Number.isInteger(value);
  return isUid ? { value: String(value) } : { value: typed, harbor: refused(`"${typed}", in quotes`) };
}

function asNumber(key: string, written: unknown): Respelled {
  const value = (typeof written === "string" ? readNumber(written) : undefined) ?? written;
  const isWhole = !/_sec$|^(cpus|min_reward)$/.test(key);
  const harborReads = isWhole ? /^[^\S\ufeff]*[+-]?[\d_]+(\.0+)?[^\S\ufeff]*$/ : /^[^\ufeff]*$/;
  if (typeof written === "string" && typeof value === "number" && !harborReads.test(written))
    return { value, harbor: refused(quote(value)) };
  if (!key.endsWith("_sec") || typeof value !== "number" || !(value > MAX_SECONDS)) return { value };
  return {
    value: MAX_SECONDS,
    harbor: "That is benchgate's limit, and Harbor has none. Write a lower number.",
  };
}

function asSize(key: string, written: unknown): Respelled {
  const isOld = !key.endsWith("_mb");
  if (typeof written !== "string" && typeof written !== "number") return { value: written };
  const size = readMegabytes(String(written));
  if (!isOld && !size?.unit) return asNumber(key, written);
  if (!size) return { value: written, refusal: 'must be a size, such as "4G" or "512M"' };
  const { megabytes: value, unit } = size;
  // Without a unit, 4 is more likely gigabytes, and 4000000000 bytes.
  if (unit === "" && (value < 128 || value > 1024 * 1024)) {
    return { value: written, refusal: 'must have a unit, as in "4G" or "512M"' };
  }
  if (isOld && /^[KMG]$/.test(unit)) return { value };
  const instead = `${key.replace("_mb", "")}_mb = ${value}`;
  return {
    value,
    harbor: typeof written === "number" ? `Harbor ignores it. Write ${instead}.` : refused(instead),
  };
}

function asBoolean(written: unknown): Respelled {
  if (typeof written !== "string" && typeof written !== "number") return { value: written };
  const word = String(written).trim();
  const value = readBoolean(word);
  if (value === undefined) return { value: written };
  return word === String(written) ? { value } : { value, harbor: refused(String(value)) };
}

function asChoice(key: string, written: unknown, choices: readonly unknown[]): Respelled {
  if (typeof written !== "string") return { value: written };
  const value = readChoice(written, choices);
  if (value === undefined) return { value: written };
  const harborReads = key === "os" ? written.toLowerCase() : written;
  return harborReads === value ? { value } : { value, harbor: refused(quote(value)) };
}
