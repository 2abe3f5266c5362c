// Single values as people type them. Each reader gives undefined for what it cannot read.

const NUMBER = /^[+-]?(\d+(_\d+)*(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const SIZE = /^(\d+(?:\.\d*)?|\.\d+)\s*(B|[KMGT]I?B?)?$/;

export function readNumber(text: string): number | undefined {
  return NUMBER.test(text.trim()) ? Number(text.replaceAll("_", "")) : undefined;
}

/** Reads `4G`, `4 GiB` or `4096`, in powers of 1024. `unit` is what follows the number, in upper case. */
export function readSize(text: string): { bytes: number; unit: string } | undefined {
  const [match, digits, unit = ""] = SIZE.exec(text.trim().toUpperCase()) ?? [];
  if (match === undefined) return undefined;
  return { bytes: Number(digits) * 1024 ** "BKMGT".indexOf(unit.charAt(0)), unit };
}

/** For a setting in megabytes: `4G`, `4 GiB` and `4096` are all 4096. */
export function readMegabytes(text: string): { megabytes: number; unit: string } | undefined {
  const size = readSize(text);
  if (!size || size.unit === "B") return undefined;
  return { megabytes: Math.trunc(size.unit ? size.bytes / 1024 ** 2 : size.bytes), unit: size.unit };
}

export function readBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on|t|y|1)$/i.test(text.trim())) return true;
  return /^(false|no|off|f|n|0)$/i.test(text.trim()) ? false : undefined;
}

/** Finds the choice that was meant, in any letter case, and with dashes, underscores or spaces between its words. */
export function readChoice(text: string, choices: readonly unknown[]): string | undefined {
  const fold = (word: string): string => word.trim().toLowerCase().replace(/[_ ]/g, "-");
  const alike = choices
    .filter((choice) => typeof choice === "string")
    .filter((it) => fold(it) === fold(text));
  return alike.length === 1 ? alike[0] : undefined;
}
