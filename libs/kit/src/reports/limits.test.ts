import { expect, it } from "vitest";
import { parseCtrf } from "./ctrf.js";
import { parseJunit } from "./junit.js";
import { parseXml } from "./xml.js";

const laughs = Array.from({ length: 30 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join("");

it.each([
  [
    "an entity bomb",
    `<!DOCTYPE t [<!ENTITY e0 "ha">${laughs}]><testsuite name="&e30;"/>`,
    "declares entities",
  ],
  [
    "an outside entity",
    '<!DOCTYPE t [<!ENTITY e SYSTEM "a.txt">]><testsuite>&e;</testsuite>',
    "declares entities",
  ],
  ["deep nesting", "<testsuite>".repeat(200_000), "limit of 500"],
])("refuses XML with %s", async (_, xml, words) => {
  for (const strict of [true, false]) await expect(parseXml(xml, { strict })).rejects.toThrow(words);
});

it("reads JUnit that is nested up to the limit, in any letter case", async () => {
  const cases = '<TestCase name="a"><Failure/></TestCase><testcase name="b" status="NotRun"/>';
  const xml = `${"<testsuite>".repeat(499)}${cases}${"</testsuite>".repeat(499)}`;
  expect((await parseJunit(Buffer.from(xml))).map(({ status }) => status)).toEqual(["failed", "skipped"]);
});

it("refuses CTRF that is too deep", () => {
  expect(() => parseCtrf(Buffer.from("[".repeat(1e5) + "]".repeat(1e5)))).toThrow("limit of 200");
});
