// Readers for JSON of no certain shape, such as a CLI's events or a provider's replies. None throws.

export type JsonObject = Record<string, unknown>;

/** False for null and for arrays. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value if it is an object, else `{}`. */
export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** The value if it is an array, `[]` for null or undefined, else `[value]`. */
export function asArray(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value === undefined || value === null ? [] : [value];
}

/** The value if it is a string, else `""`. */
export function asString(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** A number, or a string that holds one, rounded up and kept between 0 and 2³¹. Anything else is 0. */
export function asCount(value: unknown): number {
  const number = Math.ceil(typeof value === "string" || typeof value === "number" ? Number(value) : 0);
  return number > 0 ? Math.min(number, 2 ** 31) : 0;
}

/** Undefined if the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The text of a string or a list of parts. A part with none, such as an image, is shown by its type. */
export function contentText(content: unknown): string {
  const textOf = (part: unknown): string => {
    const { text: words, type } = asObject(part);
    return asString(part) || asString(words) || (type && words === undefined ? `[${asString(type)}]` : "");
  };
  return asArray(content).map(textOf).join("\n");
}
