import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, it } from "vitest";
import { parseIntegrity } from "./integrity.js";

it("tells any digest's algorithm and encoding", () => {
  const algorithms = fc.constantFrom("sha256", "sha384", "sha512");
  const property = fc.property(
    algorithms,
    fc.constantFrom("hex", "base64"),
    fc.string(),
    (algorithm, encoding, content) => {
      const digest = createHash(algorithm).update(content).digest(encoding);
      const text = encoding === "hex" ? `${algorithm}:${digest.toUpperCase()}` : `${algorithm}-${digest}`;
      expect(parseIntegrity(text)).toEqual({ algorithm, encoding, digest });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 100 });
});
