import { Pruner } from "@benchgate/runner";
import { readSize, usageError, type PruneOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";

const DEFAULT_AGE = "30d";
const HOURS_BY_UNIT: Partial<Record<string, number>> = { h: 1, d: 24, w: 7 * 24 };

/** With neither limit, what has not been used for 30 days goes. */
export interface PruneOptions extends Pick<CallOptions, "signal" | "onEvent"> {
  /** Removes what has not been used for this long: `12h`, `30d`, `2w`, or `0` for all. */
  olderThan?: string;
  /** Removes the least recently used until the rest fits: `500M`, `20G`. */
  maxSize?: string;
  /** Only lists what would go. */
  dryRun?: boolean;
}

export async function prune(instance: Container, options: PruneOptions): Promise<PruneOutput> {
  const { maxSize, olderThan = maxSize === undefined ? DEFAULT_AGE : undefined, dryRun = false } = options;
  const ageMs = olderThan === undefined ? Infinity : millisecondsOf(olderThan);
  const maxBytes = maxSize === undefined ? Infinity : bytesOf(maxSize);
  const usedBefore = ageMs === 0 ? Infinity : Date.now() - ageMs;
  return withCall(instance, options, (call, { signal }) =>
    call.get(Pruner).prune({ usedBefore, maxBytes, dryRun }, signal),
  );
}

function millisecondsOf(age: string): number {
  if (age.trim() === "0") return 0;
  const [, digits, unit = ""] =
    /^(\d+(?:\.\d+)?) *(h|hours?|d|days?|w|weeks?)$/.exec(age.trim().toLowerCase()) ?? [];
  const hours = HOURS_BY_UNIT[unit.charAt(0)];
  if (hours !== undefined) return Number(digits) * hours * 3_600_000;
  throw usageError(
    "bad-argument",
    `--older-than takes an age such as 12h, 30d or 2w, and got ${JSON.stringify(age)}.`,
  );
}

/** A bare number is refused, since bytes and megabytes are both likely. */
function bytesOf(text: string): number {
  const size = readSize(text);
  if (size && (text.trim() === "0" || !["", "B"].includes(size.unit))) return size.bytes;
  throw usageError(
    "bad-argument",
    `--max-size takes a size such as 500M or 20G, and got ${JSON.stringify(text)}.`,
  );
}
