import fc from "fast-check";
import { expect, it } from "vitest";
import { anyText } from "#test/savings";
import { parseEnvironment } from "./environment.js";

const holds = (property) => fc.assert(property, { seed: 1, numRuns: 200 });

it("a server's environment file gives back its quoted values", () =>
  holds(
    fc.property(fc.array(anyText), fc.constantFrom("\n", "\r\n", " # note\n"), (texts, end) => {
      // As in a shell, a backslash at the end would escape the closing quote.
      const values = texts.map((text) => text.replaceAll('"', "").replace(/\\+$/, ""));
      const file = values.map((value, n) => `export V${n}="${value}"${end}`).join("");
      expect(Object.values(parseEnvironment(file))).toEqual(values);
    }),
  ));
