import { parseTOML, type AST } from "toml-eslint-parser";
import type { KeyPath } from "../values/keys.js";

export const MAX_DEPTH = 32;

/** A key or an item of a list. They form a tree, so a table's long name is not copied for each of its keys. */
interface Place {
  line: number | undefined;
  depth: number;
  inside?: Map<string | number, Place>;
  typed?: string;
}

/** Where each key of a TOML document is. It knows of none if the parser cannot read the document. */
export class Places {
  /** The first line with a key that is nested deeper than `MAX_DEPTH`. */
  tooDeepAt: number | undefined;
  /** The keys with their values, other than those within a value. */
  readonly pairs: AST.TOMLKeyValue[];
  private readonly root: Place = { line: undefined, depth: 0 };

  constructor(private readonly text: string) {
    const nodes = topLevelOf(text);
    this.pairs = nodes.flatMap((node) => (node.type === "TOMLKeyValue" ? [node] : node.body));
    for (const node of nodes) {
      if (node.type === "TOMLKeyValue") this.addPairs(this.root, [node]);
      else this.addPairs(this.add(this.root, node.resolvedKey, node), node.body);
    }
  }

  /** The line of a key, or else of the nearest table around it. */
  lineOf(path: KeyPath): number | undefined {
    return this.nearest(path).line;
  }

  has(path: KeyPath): boolean {
    return this.nearest(path).depth === path.length;
  }

  /** A single value as it was typed: `3.10`, not 3.1. */
  typedAt(path: KeyPath): string | undefined {
    return this.has(path) ? this.nearest(path).typed : undefined;
  }

  private nearest(path: KeyPath): Place {
    let place = this.root;
    for (const part of path) {
      const inner = place.inside?.get(part);
      if (!inner) break;
      place = inner;
    }
    return place;
  }

  private add(table: Place, path: KeyPath, { loc: { start } }: AST.TOMLNode): Place {
    return path.reduce((above, part) => {
      const place = above.inside?.get(part) ?? { line: start.line, depth: above.depth + 1 };
      (above.inside ??= new Map()).set(part, place);
      if (place.depth > MAX_DEPTH) this.tooDeepAt ??= start.line;
      return place;
    }, table);
  }

  private addPairs(table: Place, pairs: readonly AST.TOMLKeyValue[]): void {
    for (const pair of pairs) {
      const path = pair.key.keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value));
      this.addValue(this.add(table, path, pair), pair.value);
    }
  }

  private addValue(place: Place, value: AST.TOMLContentNode): void {
    if (value.type === "TOMLValue") place.typed = this.text.slice(...value.range);
    else if (value.type === "TOMLInlineTable") this.addPairs(place, value.body);
    else value.elements.forEach((item, index) => this.addValue(this.add(place, [index], item), item));
  }
}

function topLevelOf(text: string): AST.TOMLTopLevelTable["body"] {
  // A date that the calendar lacks is only a warning, so it must not hide where the keys are.
  const masked = text.replace(/(?<== ?)\d{4}-\d\d-\d\d/g, "2000-01-01");
  try {
    return parseTOML(masked, { tomlVersion: "1.1" }).body[0].body;
  } catch {
    // The parser overflows the stack on a value of more than about 100,000 characters.
    return [];
  }
}
