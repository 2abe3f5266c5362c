import fc from "fast-check";
import { expect, it } from "vitest";
import { parsePointer } from "./lfs.js";

it("reads any LFS pointer, and no file that only holds one", () => {
  const hash = fc.stringMatching(/^[\da-f]{64}$/);
  const property = fc.property(hash, fc.maxSafeNat(), fc.constantFrom("\n", "\r\n"), (sha256, size, end) => {
    const text = [
      "version https://git-lfs.github.com/spec/v1",
      `oid sha256:${sha256}`,
      `size ${size}`,
      "",
    ].join(end);
    const read = (content) => parsePointer("a", Buffer.from(content));
    expect([text, `# ${text}`, `${text}more`].map(read)).toEqual([{ path: "a", sha256, size }, null, null]);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
