import { KEY_SHAPES } from "@benchgate/task";
import { lineCounter } from "./text.js";

/** Every repeat has a bound, so a search takes linear time. */
const ANY_TOKEN = `(?<![\\w+-])(?:${Object.values(KEY_SHAPES)
  .map(({ source }) => `(${source})`)
  .join("|")})(?![\\w+-])`;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----(?:\s|\\[rn]){1,40}([A-Za-z\d+/]{60,80})/g;
const ASSIGNED =
  /(?:api_?key|secret(?:_access)?(?:_key)?|(?:auth|access|api)_?token|password)["']? {0,3}[:=] {0,3}["']?([\w+/-]{24,200})(?![\w+/(.-])/gi;
const IN_URL = /:\/\/[^\s:/@]{1,100}:([^\s/@$]{12,200})@/g;
const PLACEHOLDER =
  /example|sample|dummy|fake|test|mock|placeholder|your|redacted|change.?me|not.?a?.?real|xxxx|00000|12345|abcde/i;

export interface Secret {
  what: string;
  line: number;
  /** A provider's token, a private key, or a random value under a telling name. */
  form: "token" | "key" | "value";
}

function looksRandom(value: string): boolean {
  return !PLACEHOLDER.test(value) && new Set(value.slice(-32)).size >= 10;
}

/** Where the text holds secrets, one for each line. Their values stay here. */
export function secretsIn(text: string): Secret[] {
  const found: (Omit<Secret, "line"> & { at: number })[] = [];
  for (const match of text.matchAll(new RegExp(ANY_TOKEN, "g"))) {
    const what = Object.keys(KEY_SHAPES)[match.indexOf(match[0], 1) - 1] ?? "";
    if (looksRandom(match[0])) found.push({ what, form: "token", at: match.index });
  }
  for (const { 1: body = "", index: at } of text.matchAll(PRIVATE_KEY)) {
    if (!PLACEHOLDER.test(body) && new Set(body).size >= 10)
      found.push({ what: "a private key", form: "key", at });
  }
  for (const { 1: value = "", index: at } of [...text.matchAll(ASSIGNED), ...text.matchAll(IN_URL)]) {
    const isMixed = /\d[a-z]+\d/i.test(value) && looksRandom(value);
    if (isMixed) found.push({ what: "what looks like a password or a key", form: "value", at });
  }
  const lineAt = lineCounter(text);
  const byLine = new Map<number, Secret>();
  for (const { what, form, at } of found.sort((a, b) => a.at - b.at)) {
    const line = lineAt(at);
    if (!byLine.has(line) || form !== "value") byLine.set(line, { what, form, line });
  }
  return [...byLine.values()];
}
