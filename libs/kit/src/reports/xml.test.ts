import { expect, it } from "vitest";
import { parseXml } from "./xml.js";

it("decodes every entity of a long text", async () => {
  const { text } = await parseXml(`<log>${"x&lt;&#233;".repeat(50_000)}</log>`, { strict: true });
  expect(text === "x<é".repeat(50_000)).toBe(true);
});

it("lets a careless writer's text pass unless it is strict, and then names the line", async () => {
  const xml = "<log>\n<line>\x1b[31m a & b</line></log>";
  expect((await parseXml(xml, { strict: false })).children[0].text).toBe("\x1b[31m a & b");
  await expect(parseXml(xml, { strict: true })).rejects.toThrow("line 2: it has a control character");
});
