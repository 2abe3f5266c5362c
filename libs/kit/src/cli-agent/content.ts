import { asArray, asObject, asString } from "../json/values.js";

/** The text of a string or a list of parts. A part with none, such as an image, is shown by its type. */
export function contentText(content: unknown): string {
  const textOf = (part: unknown): string => {
    const { text: words, type } = asObject(part);
    return asString(part) || asString(words) || (type && words === undefined ? `[${asString(type)}]` : "");
  };
  return asArray(content).map(textOf).join("\n");
}
