import { unescape } from "node:querystring";
import { isSecretName } from "@benchgate/task";

/** One way in which a secret may be written. */
export interface Spelling {
  text: string;
  mark: string;
  /** Whether it is the secret here, by the `CONTEXT` characters on each side. */
  counts: (before: string, after: string) => boolean;
}

export const CONTEXT = 128;

/** From this length, a value does not turn up in other text by chance. */
const DISTINCT_LENGTH = 8;
/** Stock passwords and placeholders, which are also words of ordinary text. */
const STOCK_WORD =
  /^(password|postgres(ql)?|changeme|placeholder|database|localhost|anything|required|disabled|rabbitmq)$/i;
const LABEL = /([\w.-]+)\\*["']?(?: ?[=:] ?| (?<=--[\w-]+ ))\\*["']?$/;
const URL_USER = /:\/\/[^\s/:]*:$/;
const XML_ESCAPES: Readonly<Record<string, string>> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
};

const anywhere: Spelling["counts"] = () => true;
/** An escape such as `\n` ends a word, and a decimal point does not. */
const asWord: Spelling["counts"] = (before, after) =>
  !/(?<!\\)\w$|\d\.$/.test(before.slice(-2)) && !/^(\w|\.\d)/.test(after);
const whereLabelled: Spelling["counts"] = (before, after) =>
  asWord(before, after) &&
  ((after.startsWith("@") && URL_USER.test(before)) || isSecretName(LABEL.exec(before)?.[1] ?? ""));

/** How programs print a secret. `value` is the variable's, of which it may be a part. */
export function spellingsOf(secret: string, value: string, mark: string): Spelling[] {
  const isPart = secret !== value;
  // A URL's password is escaped there, and is sent together with the user.
  const user = isPart
    ? /:\/\/([^\s/:]*):$/.exec(value.slice(0, value.indexOf(`${secret}@`)))?.[1]
    : undefined;
  const counts = secret === user ? whereLabelled : placesOf(secret);
  const forms = isPart ? [secret, unescape(secret)] : [secret];
  const encoded = [
    ...(counts === anywhere
      ? forms.flatMap((form) => [...base64Of(form), Buffer.from(form).toString("hex")])
      : []),
    ...(user === undefined ? [] : [Buffer.from(unescape(`${user}:${secret}`)).toString("base64")]),
    // The lines of a private key, which a log may print with a prefix.
    ...secret.split(/\r?\n/).filter((line) => line !== secret && /^[\w+/=]{32,}$/.test(line)),
  ];
  return [
    ...[...new Set(forms.flatMap(escapesOf))].map((text) => ({ text, mark, counts })),
    ...[...new Set(encoded)]
      .filter(({ length }) => length >= DISTINCT_LENGTH)
      .map((text) => ({ text, mark, counts: anywhere })),
  ];
}

/** A value that ordinary text may hold too is replaced only where it must be the secret. */
function placesOf(secret: string): Spelling["counts"] {
  if (STOCK_WORD.test(secret)) return whereLabelled;
  if (secret.length >= DISTINCT_LENGTH) return /^\d+$/.test(secret) ? asWord : anywhere;
  return secret.length >= 5 && /[a-z]/i.test(secret) && /[^a-z ]/i.test(secret) ? asWord : whereLabelled;
}

/** As it is, and as JSON, JSON within JSON, a URL, a form and XML have it. */
function escapesOf(text: string): string[] {
  const inJson = (plain: string): string => JSON.stringify(plain).slice(1, -1);
  const json = inJson(text);
  return [
    text,
    json,
    inJson(json),
    json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
    encodeURIComponent(Buffer.from(text).toString()),
    new URLSearchParams({ "": text }).toString().slice(1),
    text.replace(/[&<>"]/g, (character) => XML_ESCAPES[character] ?? character),
  ];
}

/** The characters that the text alone decides, at each of the three offsets that it can have in encoded data. */
function base64Of(text: string): string[] {
  const bytes = Buffer.from(text);
  const inner = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  return [bytes, ...inner].flatMap((part) => {
    const encoded = part.toString("base64");
    // The base64 command breaks lines at 76 characters.
    return [encoded, part.toString("base64url"), encoded.replace(/.{76}(?=.)/g, "$&\n")];
  });
}
