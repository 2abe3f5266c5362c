import { fields, list, text } from "@benchgate/registry";

/** The text of a string or a list of parts. A part with none, such as an image, is shown by its type. */
export function contentText(content: unknown): string {
  const textOf = (part: unknown): string => {
    const { text: words, type } = fields(part);
    return text(part) || text(words) || (type && words === undefined ? `[${text(type)}]` : "");
  };
  return list(content).map(textOf).join("\n");
}
