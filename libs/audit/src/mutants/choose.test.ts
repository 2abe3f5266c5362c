import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { hollowed } from "../probes/hollow.js";
import { chooseMutants } from "./choose.js";

const file = (path, text) => ({ path, content: Buffer.from(text) });
const all = (path, text) =>
  Object.fromEntries(
    chooseMutants([file(path, text)], 1000, 1).map(({ what, content }) => [what, content?.toString()]),
  );

describe("mutants", () => {
  it("change one value of JSON, and keep the spelling of the rest", () => {
    expect(all("r.json", '{"a": 2.0, "b": [12345678901234567890, 1.0]}')).toMatchObject({
      "`a` times 1.5": '{"a": 3.0, "b": [12345678901234567890, 1.0]}',
      "`b[0]` plus 1": '{"a": 2.0, "b": [12345678901234567891, 1.0]}',
      "`b[1]` negated": '{"a": 2.0, "b": [12345678901234567890, -1.0]}',
      "`b` dropped": '{"a": 2.0}',
      deleted: undefined,
    });
  });

  it("name a table's column, leave dates alone, and drop or swap rows", () => {
    const mutants = all("t.csv", "day,price\n2024-01-02,-4.0\n2024-01-03,5\n");
    expect(Object.keys(mutants).filter((what) => what.includes("day"))).toEqual([]);
    expect(mutants).toMatchObject({
      "`price` in line 2 negated": "day,price\n2024-01-02,4.0\n2024-01-03,5\n",
      "line 3 dropped": "day,price\n2024-01-02,-4.0\n",
      "lines 2 and 3 swapped": "day,price\n2024-01-03,5\n2024-01-02,-4.0\n",
    });
  });

  it("alter code, but not its comments or strings", () => {
    expect(Object.keys(all("f.py", 'if a < b:  # x and y\n    print("1 + 2")\n'))).toEqual([
      "`<` changed to `>=` in line 1",
      "cut in half",
      "emptied",
      "deleted",
    ]);
  });

  it("are bounded, repeatable and damaged, and JSON stays JSON unless cut", () => {
    let seen = 0;
    fc.assert(
      fc.property(fc.array(fc.jsonValue({ maxDepth: 3 })), fc.nat(20), fc.nat(), (value, most, seed) => {
        const outputs = [file("r.json", JSON.stringify(value))];
        const mutants = chooseMutants(outputs, most, seed);
        expect([mutants.length <= most, mutants]).toEqual([true, chooseMutants(outputs, most, seed)]);
        seen += mutants.length;
        for (const { what, content } of mutants) {
          expect(String(content)).not.toBe(JSON.stringify(value));
          if (what.startsWith("`")) expect(() => JSON.parse(content)).not.toThrow();
        }
      }),
      { seed: 1 },
    );
    expect(seen).toBeGreaterThan(0);
  });
});

describe("a hollow output", () => {
  it.each([
    [
      "r.json",
      '{"mean": 1.5, "best": "Lyon", "Lyon": 2, "rows": [1, true]}',
      '{"mean": NaN, "best": "", "rows": [NaN, null]}',
    ],
    ["t.csv", "city,rank\nLyon,3\n", "city,rank\n,NaN\n"],
    ["n.txt", "mean: 1.5\n2, 3\n", "mean: NaN\nNaN, NaN\n"],
    ["w.txt", "Lyon 3\n", null],
    ["k.txt", "Lyon: 3\n", null],
    ["s.json", '{"best": "Lyon"}', null],
  ])("of %s keeps the shape and none of the answer", (path, text, expected) => {
    expect(hollowed(file(path, text), "NaN", "Give the mean, the best and the rows.")).toBe(expected);
  });
});
