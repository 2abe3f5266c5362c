import { configSchema } from "@benchgate/config";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { parseJobFile } from "./job/parse.js";
import { jobFileSchema } from "./job/schema.js";
import { parseConfig } from "./config/parse.js";

/** For each table of a schema that takes only known keys: a document with an unknown one there, and those keys. */
function* withUnknownKey(node) {
  if (typeof node !== "object") return;
  const { properties = {}, additionalProperties: others, items, anyOf = [], required = [] } = node;
  if (others === false)
    yield [{ ...Object.fromEntries(required.map((key) => [key, "a"])), zzzz: 1 }, Object.keys(properties)];
  for (const form of anyOf) yield* withUnknownKey(form);
  for (const [value, keys] of withUnknownKey(items)) yield [[value], keys];
  for (const [key, inner] of Object.entries({ ...properties, name_of_own: others }))
    for (const [value, keys] of withUnknownKey(inner)) yield [{ [key]: value }, keys];
}

describe("an unknown key", () => {
  it("under orchestrator gets the key that is meant", () => {
    expect(() => parseJobFile(Buffer.from("orchestrator: {n_concurrent: 2}"), "job.yaml", {})).toThrow(
      "job.yaml:1: orchestrator.n_concurrent: unknown key. Did you mean n_concurrent_trials?",
    );
  });

  it.each([
    ["a job file", jobFileSchema, (bytes) => parseJobFile(bytes, "job.yaml", {})],
    ["benchgate.yaml", configSchema, (bytes) => parseConfig(bytes, "benchgate.yaml", null)],
  ])("gets the keys in every table of %s", (_, schema, parse) => {
    const cases = [...withUnknownKey(z.toJSONSchema(schema, { io: "input" }))];
    expect(cases.length).toBeGreaterThan(8);
    for (const [document, keys] of cases)
      expect(() => parse(Buffer.from(JSON.stringify(document))), JSON.stringify(document)).toThrow(
        `zzzz: unknown key. Use one of: ${keys.join(", ")}.`,
      );
  });
});
