import { Pruner } from "@benchgate/runner";
import { usageError, type PruneOutput } from "@benchgate/task";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";

const DEFAULT_AGE = "30d";
const HOUR_MS = 3_600_000;
const AGES = { h: HOUR_MS, d: 24 * HOUR_MS, w: 7 * 24 * HOUR_MS };
const SIZES = { k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40 };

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
  const ageMs =
    olderThan === undefined
      ? Infinity
      : amountOf(
          olderThan,
          /^(?:h|hours?|d|days?|w|weeks?)$/,
          AGES,
          "--older-than takes an age such as 12h, 30d or 2w",
        );
  const maxBytes =
    maxSize === undefined
      ? Infinity
      : amountOf(maxSize, /^[kmgt](?:i?b)?$/, SIZES, "--max-size takes a size such as 500M or 20G");
  const usedBefore = ageMs === 0 ? Infinity : Date.now() - ageMs;
  return withCall(instance, options, (call, { signal }) =>
    call.get(Pruner).prune({ usedBefore, maxBytes, dryRun }, signal),
  );
}

function amountOf(
  text: string,
  spelling: RegExp,
  units: Readonly<Record<string, number>>,
  usage: string,
): number {
  const [, digits, unit = ""] = /^(\d+(?:\.\d+)?) *([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  if (digits === "0" && unit === "") return 0;
  const factor = spelling.test(unit) ? units[unit.charAt(0)] : undefined;
  if (factor === undefined) throw usageError("bad-argument", `${usage}, and got ${JSON.stringify(text)}.`);
  return Number(digits) * factor;
}
