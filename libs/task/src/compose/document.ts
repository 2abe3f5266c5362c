import { isMap, isNode, isScalar, isSeq, type Scalar } from "yaml";
import { YamlFault } from "../values/yaml-fault.js";
import { readYaml, type Yaml } from "../values/yaml.js";

export type Path = readonly PropertyKey[];
export type Value = string | null | Value[] | { [key: string]: Value };
/** Is given each text, and not the keys. `bare` is the scalar if it has no quotes. */
type Fill = (text: string, path: Path, bare: Scalar | null) => string;

const LIMITS = { depth: 32, values: 20_000 };

const keyOf = (path: Path): string => JSON.stringify(path);

/** A YAML file as plain data in which every scalar is text or null, with the line of each value. */
export class YamlFile {
  readonly #lines = new Map<string, number>();

  constructor(private readonly text: string) {}

  /** It throws a `YamlFault`. */
  read(fill: Fill): Value {
    const { document, lineAt } = readYaml(this.text, LIMITS, { merge: false });
    const [fault] = document.warnings;
    if (fault) throw new YamlFault(`${fault.message}. Mend it.`, lineAt(fault.pos[0]));
    return this.#plain(document.contents, [], fill, lineAt);
  }

  /** The line of the path, or of the nearest thing above it that is written. */
  lineOf(path: Path): number {
    return this.#lines.get(keyOf(path)) ?? (path.length === 0 ? 1 : this.lineOf(path.slice(0, -1)));
  }

  #plain(node: unknown, path: Path, fill: Fill, lineAt: Yaml["lineAt"]): Value {
    const child = (key: PropertyKey, place: unknown, value: unknown): Value => {
      if (isNode(place) && place.range) this.#lines.set(keyOf([...path, key]), lineAt(place.range[0]));
      return this.#plain(value, [...path, key], fill, lineAt);
    };
    if (isSeq(node)) return node.items.map((item, index) => child(index, item, item));
    if (isMap(node)) {
      // Extensions only hold anchors. Deeper down, such a key is a service's or a variable's name.
      const takesExtensions = path.length === 0 || path.length === 2;
      const pairs = [...this.#pairs(node, path)].filter(
        ([key]) => !(takesExtensions && key.startsWith("x-")),
      );
      return Object.fromEntries(pairs.map(([key, pair]) => [key, child(key, pair.key, pair.value)]));
    }
    if (!isScalar<string | number | boolean | null>(node) || node.value === null) return null;
    // A long whole number would lose its last digits.
    const text = /^[1-9]\d*$/.test(node.source ?? "") ? node.source : undefined;
    return fill(text ?? String(node.value), path, node.type === "PLAIN" ? node : null);
  }

  /** A mapping's pairs with those of its `<<`. Its own win, and then the earlier. */
  #pairs(node: unknown, path: Path): Map<string, { key: unknown; value: unknown }> {
    if (!isMap(node) && !isSeq(node))
      throw new YamlFault("<< takes mappings only. Mend it.", this.lineOf(path));
    const pairs = new Map<string, { key: unknown; value: unknown }>();
    const merged = isSeq(node) ? [...node.items] : [];
    for (const pair of isMap(node) ? node.items : []) {
      const { key } = pair;
      const name = isScalar(key) ? String(key.value) : "__proto__";
      if (name === "__proto__")
        throw new YamlFault("A key must be a plain name. Mend it.", this.lineOf(path));
      if (name === "<<") merged.push(pair.value);
      else pairs.set(name, pair);
    }
    for (const [name, pair] of merged.flatMap((other) => [...this.#pairs(other, path)])) {
      if (!pairs.has(name)) pairs.set(name, pair);
    }
    return pairs;
  }
}
