import { lineAt } from "@benchgate/task";
import type { MatcherView } from "fast-xml-parser";

export interface XmlElement {
  tag: string;
  attributes: Readonly<Record<string, string>>;
  /** What comes before its first child. */
  text: string;
  children: XmlElement[];
}

const MAX_DEPTH = 500;
const PIECE_LENGTH = 65_536;
const ENTITIES = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }));
// eslint-disable-next-line no-control-regex -- XML forbids exactly these
const FORBIDDEN = /[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/;

/** Text, a tag, CDATA, a comment, an instruction or a plain document type. */
const TOKEN =
  /[^<]+|<(?![!?])[^<>"']*(?:(?:"[^"]*"|'[^']*')[^<>"']*)*>|<!\[CDATA\[[^]*?\]\]>|<!--[^]*?-->|<\?[^]*?\?>|<!DOCTYPE[^[>]*>/y;

/**
 * Gives the root, and throws if the text is not well-formed. Without `strict` it lets pass what careless test
 * runners write: control characters, unknown entities and blank lines before the declaration.
 */
export async function parseXml(source: string, { strict }: { strict: boolean }): Promise<XmlElement> {
  const { XMLParser, ...library } = await import("fast-xml-parser");
  const { skeleton, strings } = liftStrings(source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"), strict);
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- its successor is a further package, and the parser alone accepts a file that is cut short
  const verdict = library.XMLValidator.validate(skeleton);
  if (verdict !== true) throw new Error(explain(verdict.err.msg));

  const top: XmlElement = { tag: "", attributes: {}, text: "", children: [] };
  const open = [top];
  const restore = (numbers: string): string =>
    numbers.replace(/(\d+);/g, (_, number: string) => strings[Number(number)] ?? "");
  // The hooks keep what we need and drop the parser's own nodes, which are several times as large.
  new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: "",
    parseTagValue: false,
    processEntities: false,
    trimValues: false,
    jPath: false,
    maxNestedTags: MAX_DEPTH,
    attributeValueProcessor: (_, number) => strings[Number(number)],
    updateTag(tag, path, attributes: Record<string, string> | undefined) {
      const element = { tag, attributes: attributes ?? top.attributes, text: "", children: [] };
      open.length = (path as MatcherView).getDepth();
      open.at(-1)?.children.push(element);
      open.push(element);
      return false;
    },
    tagValueProcessor(_, numbers, path) {
      const element = open[(path as MatcherView).getDepth()];
      if (element?.children.length === 0) element.text += restore(numbers);
      return "";
    },
  }).parse(skeleton);

  const [root, second] = top.children;
  if (!root || second || !skeleton.endsWith(">")) throw new Error("it has more than its one root");
  return root;
}

/**
 * Puts a number in the place of each text and each attribute's value, and decodes those here. The library
 * builds a string a character at a time, at 32 bytes each, so that one long log would exhaust the heap. Its
 * `stopNodes` spare only texts, and pytest puts a failure's whole message in an attribute.
 */
function liftStrings(xml: string, strict: boolean): { skeleton: string; strings: string[] } {
  const strings: string[] = [];
  const parts: string[] = [];
  const tokens = new RegExp(TOKEN);
  let start = 0;
  let blanks = 0;
  let depth = 0;
  const fail = (why: string): never => {
    throw new Error(`line ${lineAt(xml, start)}: ${why}`);
  };
  const lift = (text: string): number => strings.push(text) - 1;
  const refuse = (why: string): void => {
    if (strict) fail(why);
  };
  const liftValue = (quoted: string): string => {
    if (quoted.includes("<")) refuse("an attribute holds a <");
    return `"${lift(decode(quoted.slice(1, -1).replace(/[\t\n]/g, " "), refuse))}"`;
  };

  for (; start < xml.length; start = tokens.lastIndex) {
    const token =
      tokens.exec(xml)?.[0] ??
      fail(xml.startsWith("<!DOCTYPE", start) ? "it declares entities" : "the markup is broken or cut short");
    if (FORBIDDEN.test(token)) refuse("it has a control character");
    if (/^<[!?](?!\[)/.test(token)) {
      if (start > 0 && /^<\?xml\s/.test(token)) refuse("the declaration is not at the start");
      if (token.startsWith("<!--") && token.indexOf("--", 4) < token.length - 3) refuse("a comment holds --");
    } else if (token.startsWith("<![")) {
      blanks = 0;
      parts.push(`${lift(token.slice("<![CDATA[".length, -"]]>".length))};`);
    } else if (token.startsWith("<")) {
      blanks = 0;
      depth += token.startsWith("</") ? -1 : Number(!token.endsWith("/>"));
      if (depth > MAX_DEPTH) fail(`it is nested deeper than the limit of ${MAX_DEPTH}`);
      parts.push(token.replace(/"[^"]*"|'[^']*'/g, liftValue));
    } else {
      const blank = !/[^ \t\n]/.test(token);
      if (blank && parts.length === 0) continue;
      blanks = blank ? blanks + 1 : 0;
      if (token.includes("]]>")) refuse("a text holds ]]>");
      parts.push(`${lift(decode(token, refuse))};`);
    }
  }
  parts.length -= blanks;
  return { skeleton: parts.join(""), strings };
}

/** The validator's positions are those of the skeleton. */
function explain(message: string): string {
  if (/^(Unclosed tag|Invalid '\[)/.test(message)) return "it is cut short";
  return message.replace(/ \(opened in .*?\)|\.$/g, "");
}

function decode(text: string, refuse: (why: string) => void): string {
  if (!text.includes("&")) return text;
  // `replace` holds all its matches at once.
  const pieces: string[] = [];
  for (let start = 0, end = 0; end >= 0; start = end) {
    end = text.indexOf("&", start + PIECE_LENGTH);
    pieces.push(decodePiece(text.slice(start, end < 0 ? undefined : end), refuse));
  }
  return pieces.join("");
}

function decodePiece(text: string, refuse: (why: string) => void): string {
  return text.replace(/&(?:(\w+|#\d+|#x[\da-fA-F]+);)?/g, (whole, name: string | undefined = "") => {
    const character = name.startsWith("#") ? characterOf(Number(`0${name.slice(1)}`)) : ENTITIES.get(name);
    if (character === undefined || FORBIDDEN.test(character)) refuse(`${whole.slice(0, 20)} is no entity`);
    return character ?? whole;
  });
}

function characterOf(code: number): string | undefined {
  return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? String.fromCodePoint(code) : undefined;
}
