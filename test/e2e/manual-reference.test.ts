// `npm run reference` writes the generated sections again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { AUDIT_RULES } from "@benchgate/audit";
import { expect, it } from "vitest";
import { projectRoot } from "#test/cli";
import { pages, tokensOf } from "#test/manual/pages";
import { program } from "#test/manual/parser";
import { GENERATED, generateSections, refreshed } from "../../scripts/reference/index.js";

const sections = await generateSections(program);
const sectionsOf = (page) =>
  [...readFileSync(join(projectRoot, page), "utf8").matchAll(GENERATED)].map(([, name]) => name);

it.for(pages.filter((page) => sectionsOf(page).length > 0))("%s is up to date", async (page) => {
  const file = join(projectRoot, page);
  await expect(await refreshed(file, sections)).toMatchFileSnapshot(file);
});

it("has each generated section once", () => {
  expect(pages.flatMap(sectionsOf).sort()).toEqual(Object.keys(sections).sort());
});

it("names every rule of the audit", () => {
  const named = tokensOf("docs/reference/rules.md", "codespan").map(({ text }) => text);
  expect(named).toEqual(expect.arrayContaining(AUDIT_RULES));
});
