// Single values as people type them. Each reader gives undefined for what it cannot read.

const NUMBER = /^[+-]?(\d+(_\d+)*(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const SIZE = /^(\d+(?:\.\d*)?|\.\d+)\s*(?:([KMGT])(i?B?))?$/i;
const MEGABYTES: Readonly<Record<string, number>> = { K: 1 / 1024, M: 1, G: 1024, T: 1024 * 1024 };

export function readNumber(text: string): number | undefined {
  return NUMBER.test(text.trim()) ? Number(text.replaceAll("_", "")) : undefined;
}

/** `4G`, `4 GiB` and `4096` are all 4096 MB. `unit` is what follows the number, in upper case. */
export function readSize(text: string): { megabytes: number; unit: string } | undefined {
  const [match, digits, letter = "", suffix = ""] = SIZE.exec(text.trim().toUpperCase()) ?? [];
  if (match === undefined) return undefined;
  return { megabytes: Math.trunc(Number(digits) * (MEGABYTES[letter] ?? 1)), unit: letter + suffix };
}

export function readBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on|t|y|1)$/i.test(text.trim())) return true;
  return /^(false|no|off|f|n|0)$/i.test(text.trim()) ? false : undefined;
}

/** In any letter case, and with dashes, underscores or spaces between its words. */
export function readChoice(text: string, choices: readonly unknown[]): string | undefined {
  const fold = (word: string): string => word.trim().toLowerCase().replace(/[_ ]/g, "-");
  const alike = choices
    .filter((choice) => typeof choice === "string")
    .filter((it) => fold(it) === fold(text));
  return alike.length === 1 ? alike[0] : undefined;
}
