import { isObject, tryParseJson } from "@benchgate/kit";
import { type Score, sandboxPaths } from "@benchgate/registry";
import { type BenchgateError, decodeText, taskError } from "@benchgate/task";

/** The first that exists decides, even if it is broken, unless it names no reward. */
export const REWARD_FILES = ["reward.json", "reward.txt"] as const;
export type RewardFile = (typeof REWARD_FILES)[number];

export type Reward = Pick<Score, "reward" | "rewards" | "warnings">;

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const PAIR = new RegExp(String.raw`(${STRING})(?:\s*:\s*(${STRING}|[^\s,}]+))?`, "g");
const MAX_KEYS = 100_000;
const MAX_QUOTED = 200;

const FIXES: Record<RewardFile, string> = {
  "reward.txt": "Make tests/test.sh write one number, such as 1 or 0.85.",
  "reward.json": 'Make tests/test.sh write a flat object of numbers, such as {"reward": 0.85}.',
};

/** The numbers in a reward file, by key. That of `reward.txt` has the key `reward`. */
export function parseRewards(file: RewardFile, bytes: Uint8Array): Record<string, number> {
  const text = decodeText(bytes);
  if (text === "") {
    throw taskError("reward-empty", `${sandboxPaths.verifierLogs}/${file} is empty. ${FIXES[file]}`);
  }
  return file === "reward.json" ? parseObject(text) : { reward: parseNumber(text) };
}

export function malformed(file: RewardFile, problem: string, fix = FIXES[file]): BenchgateError {
  return taskError("reward-malformed", `${sandboxPaths.verifierLogs}/${file} ${problem}. ${fix}`);
}

function isDecimal(word: string): boolean {
  return DECIMAL.test(word) && Number.isFinite(Number(word));
}

function parseNumber(text: string): number {
  const word = text.trim();
  if (isDecimal(word)) return plain(word);
  const why = /^[+-]?\d*,\d+$/.test(word)
    ? "has a comma where a decimal point belongs"
    : "is not a finite number";
  throw malformed("reward.txt", `holds ${quote(text)}, which ${why}`);
}

function parseObject(text: string): Record<string, number> {
  const refuse = (why: string): BenchgateError => malformed("reward.json", `holds ${quote(text)}, ${why}`);
  const parsed = tryParseJson(text.trim());
  if (parsed === undefined) throw refuse("which is not valid JSON");
  if (!isObject(parsed)) throw refuse("which is not an object");
  const entries = Object.entries(parsed);
  if (entries.length === 0) throw refuse("which has no reward");
  if (entries.length > MAX_KEYS) throw refuse("which is over the limit of 100,000 keys");
  const isNumber = (value: unknown): boolean =>
    typeof value === "string"
      ? isDecimal(value.trim())
      : typeof value === "boolean" || Number.isFinite(value);
  const bad = entries.find(([, value]) => !isNumber(value));
  if (bad) throw refuse(`in which ${quote(bad[0])} is not a finite number`);
  const twice = keyWithTwoValues(text, parsed);
  if (twice !== undefined) throw refuse(`in which ${quote(twice)} has two values`);
  return Object.fromEntries(entries.map(([key, value]) => [key, plain(value)]));
}

/** `JSON.parse` keeps only the last value of a key. The text is valid JSON. */
function keyWithTwoValues(text: string, parsed: Record<string, unknown>): string | undefined {
  for (const [, key = "", value] of text.matchAll(PAIR)) {
    if (value === undefined) continue;
    const name = JSON.parse(key) as string;
    if (/^[[{]/.test(value) || plain(JSON.parse(value)) !== plain(parsed[name])) return name;
  }
  return undefined;
}

export function chooseReward(rewards: Record<string, number>, rewardKey: string | null): Reward {
  const entries = Object.entries(rewards);
  const chosen =
    entries.find(([key]) => key === rewardKey) ??
    entries.find(([key]) => key === "reward" || entries.length === 1);
  if (!chosen) {
    const keys = entries.slice(0, 20).map(([key]) => quote(key));
    const wanted = quote(rewardKey ?? "reward");
    const problem = `has no key ${wanted}, only ${keys.join(", ")}${entries.length > keys.length ? ", …" : ""}`;
    const fix = "Add it, write it to reward.txt, or set rewardKey in benchgate.yaml to one of these.";
    throw malformed("reward.json", problem, fix);
  }
  const [key, reward] = chosen;
  if (rewardKey === null || key === rewardKey) return { reward, rewards, warnings: [] };
  const message = `reward.json has no key ${quote(rewardKey)}, which rewardKey names, so ${quote(key)} is the reward.`;
  return { reward, rewards, warnings: [{ kind: "reward-key-missing", message }] };
}

/** Adding zero turns -0 into 0. */
function plain(value: unknown): number {
  return Number(value) + 0;
}

function quote(text: string): string {
  return JSON.stringify(text.slice(0, MAX_QUOTED)) + (text.length > MAX_QUOTED ? "…" : "");
}
