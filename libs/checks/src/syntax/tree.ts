import type { Node } from "web-tree-sitter";
import type { withTree } from "./parser.js";

export type { Node };

/** Hands a text's syntax tree to `read`. The parser loads on first use. */
export const readTree: typeof withTree = async (grammar, text, read) =>
  (await import("./parser.js")).withTree(grammar, text, read);

/** The leaves under a node in order, without comments. A node of one of the `whole` types counts as a leaf. */
export function* partsOf(root: Node, whole: ReadonlySet<string>): Generator<Node> {
  // No recursion: a long chain of `&&` or `+` is as deep as it is long.
  const pending = root.children.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    const { type } = node;
    if (!whole.has(type) && node.childCount > 0)
      for (const child of node.children.toReversed()) pending.push(child);
    else if (type !== "comment" && type !== "line_continuation" && !node.isMissing) yield node;
  }
}
