import fc from "fast-check";
import { expect, it } from "vitest";
import { parseEvent } from "./event.js";

const pull = { number: 7, head: { sha: "a" }, base: { ref: "main" } };
const holds = (property) => fc.assert(property, { seed: 1, numRuns: 100 });

it("reads a pull request's event whatever else GitHub adds to it", () => {
  holds(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (more) => {
      const payload = { ...more, pull_request: { ...more, state: "open", ...pull } };
      expect(parseEvent("pull_request", payload)).toEqual({ pull_request: { state: "open", ...pull } });
    }),
  );
});

it("refuses an event with a part of the wrong type, and names the part", () => {
  const notText = fc.jsonValue().filter((value) => typeof value !== "string");
  holds(
    fc.property(notText, (ref) => {
      const payload = { pull_request: { ...pull, base: { ref } } };
      expect(() => parseEvent("pull_request", payload)).toThrow("pull_request.base.ref");
    }),
  );
});
