import fc from "fast-check";
import { expect, it } from "vitest";
import { parseModel } from "./names.js";

it("takes one known provider off any model's name, and nothing else", () => {
  const api = fc.constantFrom("anthropic", "gemini", "openai");
  const names = fc.array(fc.oneof(api, fc.stringMatching(/^[\w.:-]+$/)), { minLength: 1, maxLength: 3 });
  const property = fc.property(api, names, (provider, parts) => {
    const model = parts.join("/");
    expect(parseModel(`${provider}/${model}`)).toEqual({ api: provider, model });
    expect(parseModel(`org/${model}`)).toEqual({ api: null, model: `org/${model}` });
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
