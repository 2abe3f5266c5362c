import { expect, it } from "vitest";
import { jsonSchemas } from "./schemas.js";

// `npm run schemas` writes them again.
it.each(Object.entries(jsonSchemas()))("schemas/%s is up to date", async (name, schema) => {
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(`../../../schemas/${name}`);
});
