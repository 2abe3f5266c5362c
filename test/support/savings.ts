import fc from "fast-check";

const crlf = (text: string) => text.replaceAll("\n", "\r\n");

/** The ways in which people and their editors save one text. */
export const SAVINGS = {
  plain: (text: string) => Buffer.from(text),
  mark: (text: string) => Buffer.from(`\uFEFF${text}`),
  crlf: (text: string) => Buffer.from(crlf(text)),
  cr: (text: string) => Buffer.from(text.replaceAll("\n", "\r")),
  utf16le: (text: string) => Buffer.from(`\uFEFF${crlf(text)}`, "utf16le"),
  utf16be: (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
};

export const anySaving = fc.constantFrom(...Object.values(SAVINGS));

/** A short text with accents, other scripts and the characters that formats give a meaning. */
export const anyText = fc.string({ unit: fc.constantFrom(..."ab é狗😀:#-'\"\\*&[{,=1"), maxLength: 8 });

/** `text` with up to three stretches replaced. */
export function damaged(text: string) {
  const piece = fc.constantFrom("", ..."\n \t:-[]{},\"'#&*!|$\\=1é\0", "<<", "*a", "&a ", "${", "null");
  return fc
    .array(fc.tuple(fc.nat(text.length), fc.nat(8), piece), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), text),
    );
}

/** Thirty lines of YAML that stand for 9²⁹ lists. */
export const ALIAS_BOMB = Array.from(
  { length: 30 },
  (_, n) => `x-${n}: &a${n} [${n === 0 ? "" : `*a${n - 1},`.repeat(9)}]\n`,
).join("");
