import { randomUUID } from "node:crypto";
import { appendFileSync, closeSync, existsSync, fstatSync, mkdirSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { tryParseJson } from "@benchgate/kit";
import type { Amount } from "@benchgate/registry";
import { z } from "zod";

const amount = { usd: z.number().min(0), tokens: z.number().min(0) };
const reservationSchema = z.object({ reserve: z.string(), trial: z.string(), holder: z.string(), ...amount });
const entrySchema = z.union([reservationSchema, z.object({ settle: z.string(), ...amount })]);

export type Reservation = z.infer<typeof reservationSchema>;
type Entry = z.infer<typeof entrySchema>;

export const NOTHING: Amount = { usd: 0, tokens: 0 };

export function add(a: Amount, b: Amount): Amount {
  return { usd: a.usd + b.usd, tokens: a.tokens + b.tokens };
}

/**
 * One trial's view of a run's spending. Appends are atomic and the file gives them one order, which every
 * process sees alike, so writers need no lock.
 */
export class Ledger {
  readonly spent = { trial: NOTHING, run: NOTHING };
  readonly byTrial = new Map<string, Amount>();
  /** Reservations that are not settled, in the file's order. */
  readonly open = new Map<string, Reservation>();
  readonly #fd: number;
  #offset = 0;
  #endsInMidLine = false;

  constructor(
    path: string,
    private readonly trial: string,
  ) {
    mkdirSync(dirname(path), { recursive: true });
    this.#fd = openSync(path, "a+");
  }

  /** Takes in what was appended since the last call. */
  refresh(): void {
    const buffer = Buffer.alloc(Math.max(0, fstatSync(this.#fd).size - this.#offset));
    const fresh = buffer.subarray(0, readSync(this.#fd, buffer, 0, buffer.length, this.#offset));
    const whole = fresh.lastIndexOf("\n") + 1;
    this.#offset += whole;
    this.#endsInMidLine = whole < fresh.length;
    for (const line of fresh.toString("utf8", 0, whole).split("\n")) {
      // A torn line reserved for a request that never left, or leaves its reservation standing.
      const entry = line ? entrySchema.safeParse(tryParseJson(line)).data : undefined;
      if (entry) this.#apply(entry);
    }
  }

  append(entry: Entry): void {
    this.refresh();
    appendFileSync(this.#fd, `${this.#endsInMidLine ? "\n" : ""}${JSON.stringify(entry)}\n`);
    this.refresh();
  }

  close(): void {
    closeSync(this.#fd);
  }

  #apply(entry: Entry): void {
    if ("reserve" in entry) {
      this.open.set(entry.reserve, entry);
      return;
    }
    const reservation = this.open.get(entry.settle);
    if (!reservation) return;
    this.open.delete(entry.settle);
    this.spent.run = add(this.spent.run, entry);
    this.byTrial.set(reservation.trial, add(this.byTrial.get(reservation.trial) ?? NOTHING, entry));
    this.spent.trial = this.byTrial.get(this.trial) ?? NOTHING;
  }
}

/** What is still reserved counts as spent. */
export function spentByTrial(path: string): Map<string, Amount> {
  if (!existsSync(path)) return new Map();
  const ledger = new Ledger(path, "");
  try {
    ledger.refresh();
  } finally {
    ledger.close();
  }
  const { byTrial, open } = ledger;
  for (const held of open.values()) byTrial.set(held.trial, add(byTrial.get(held.trial) ?? NOTHING, held));
  return byTrial;
}

/** Records what a trial spent on another machine. It reads nothing, so it costs the same in a ledger of any size. */
export function charge(path: string, trial: string, spent: Amount): void {
  const id = randomUUID();
  const entries: Entry[] = [
    { reserve: id, trial, holder: id, ...spent },
    { settle: id, ...spent },
  ];
  mkdirSync(dirname(path), { recursive: true });
  // The first line break ends a torn line, if there is one.
  appendFileSync(path, `\n${entries.map((entry) => JSON.stringify(entry)).join("\n")}\n`);
}
