import { Composer, Lexer, LineCounter, Parser, isAlias, isCollection, isPair, isScalar, visit } from "yaml";
import type { CST, Document, Node } from "yaml";
import { messageOf } from "../errors.js";
import { slipIn } from "./slips.js";
import { YamlFault, type YamlLimits } from "./yaml-fault.js";

export interface Yaml {
  /** Each alias has given way to its anchor's node. */
  document: Document;
  lineAt: (offset: number) => number;
}

/** Reads one YAML document, in time that grows only with its length. It throws a `YamlFault`. */
export function readYaml(written: string, limits: YamlLimits, { merge = true } = {}): Yaml {
  const text = written.replace(/\r(?!\n)/g, "\n");
  const counter = new LineCounter();
  const lineAt = (offset: number): number => Math.max(1, counter.linePos(offset).line);
  const fail: Fail = (offset, cause, fix) => {
    const line = lineAt(offset);
    const slip = slipIn(text.split("\n", line).at(-1) ?? "");
    throw new YamlFault(`${cause}. ${fix ?? slip ?? "Mend the line."}`, line);
  };

  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(counter.addNewLine);
    counter.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document and a scalar.
      if (parser.stack.length > limits.depth + 2) fail(parser.offset, ...tooDeep(limits));
    }
    yield* parser.end();
  }

  // The library's own search for repeated keys, and for an alias's anchor, takes quadratic time.
  const documents = new Composer({ merge, uniqueKeys: false, logLevel: "error" }).compose(
    tokens(),
    true,
    text.length,
  );
  const [document, second] = documents;
  if (!document) throw new YamlFault("It has no document. Write one.", 1);
  const [broken] = document.errors;
  if (broken) fail(broken.pos[0], broken.message);
  if (second) fail(second.range[0], "A second document starts here", "Remove the --- line.");
  new Aliases(limits, fail).resolve(document.contents, 0);
  return { document, lineAt };
}

export function plainOf({ document }: Yaml): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new YamlFault(`${messageOf(error)}. Mend it.`, 1);
  }
}

/** Makes each number the text that was typed, for values such as the commit 0123456. */
export function keepNumbersAsText({ document }: Yaml): void {
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "number") node.value = node.source;
    },
  });
}

type Fail = (offset: number, cause: string, fix?: string) => never;

function tooDeep({ depth }: YamlLimits): [string, string] {
  return [`It is nested deeper than the limit of ${depth}`, "Flatten it."];
}

interface Measured {
  node: Node;
  values: number;
  height: number;
}

class Aliases {
  /** Null while the anchor's own content is read. */
  readonly #anchors = new Map<string, Measured | null>();
  #values = 0;
  #deepest = 0;

  constructor(
    private readonly limits: YamlLimits,
    private readonly fail: Fail,
  ) {}

  /** What is to stand in the node's place. */
  resolve(node: unknown, depth: number): unknown {
    if (isAlias(node)) {
      const at = node.range?.[0] ?? 0;
      const found = this.#anchors.get(node.source);
      if (found === null) this.fail(at, `The anchor &${node.source} holds itself`, "Write it out.");
      if (!found) this.fail(at, `The alias *${node.source} has no anchor`, "Put text with a * in quotes.");
      this.#count(at, found.values, depth + found.height);
      return found.node;
    }
    if (!isScalar(node) && !isCollection(node)) return node;
    const [at, before, deepest] = [node.range?.[0] ?? 0, this.#values, this.#deepest];
    if (node.anchor) this.#anchors.set(node.anchor, null);
    this.#deepest = 0;
    this.#count(at, 1, isScalar(node) ? depth : depth + 1);
    if (isCollection(node)) this.#items(node.items, depth + 1);
    else if (node.type === "PLAIN" && /^[\w-]+:\u00a0/.test(node.source ?? ""))
      this.fail(at, "A no-break space follows the colon", "Type a plain one.");
    if (node.anchor)
      this.#anchors.set(node.anchor, { node, values: this.#values - before, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return node;
  }

  #items(items: unknown[], depth: number): void {
    const keys = new Set<string>();
    for (const [index, item] of items.entries()) {
      if (!isPair(item)) {
        items[index] = this.resolve(item, depth);
        continue;
      }
      const key = (item.key = this.resolve(item.key, depth));
      if (isScalar(key) && typeof key.value !== "symbol") {
        const name = String(key.value);
        if (keys.has(name))
          this.fail(key.range?.[0] ?? 0, "Map keys must be unique", "Remove one of the two.");
        keys.add(name);
      }
      item.value = this.resolve(item.value, depth);
    }
  }

  #count(at: number, values: number, depth: number): void {
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > this.limits.depth) this.fail(at, ...tooDeep(this.limits));
    if ((this.#values += values) <= this.limits.values) return;
    const limit = this.limits.values.toLocaleString("en");
    this.fail(
      at,
      `With its aliases written out, it is over the limit of ${limit} keys and values`,
      "Shorten it.",
    );
  }
}
