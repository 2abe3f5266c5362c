import { tempFolder } from "#test/files";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseJunit } from "./junit.js";
import { readTestReports } from "./read-reports.js";

const ctrf = (tests) => JSON.stringify({ results: { tests } });
const suite = (cases) => `<testsuites><testsuite name="s">${cases}</testsuite></testsuites>`;
const read = (files, cut = []) => readTestReports(tempFolder(files), cut);

const CTRF = ctrf([
  { name: "t.py::a", status: "passed" },
  { name: "t.py::é", status: "FAILED" },
  { name: "t.py::c", status: "skipped" },
]);

const JUNIT = `<?xml version="1.0" encoding="utf-8"?>\r\n${suite(`
  <testcase classname="t" name="ok"><system-out><![CDATA[<!DOCTYPE a [<!ENTITY b "c">]><failure/>]]></system-out></testcase>
  <testcase classname="t" name="p[a&lt;b&amp;lt;&#233;&#xE9;é]"><failure message="m">text</failure></testcase>
  <testsuite><testcase name="007"><error/></testcase></testsuite>
  <testcase classname="t" name="teardown"><failure/></testcase>
  <testcase classname="t" name="teardown"><error/></testcase>
  <testcase classname="t" name="skip"><skipped/></testcase>
  <testcase classname="t" name="off" status="notrun"/>`)}`;

describe("readTestReports", () => {
  const fromJunit = {
    tests: { passed: 1, total: 6 },
    failedTests: ["t.p[a<b&lt;ééé]", "007", "t.teardown"],
    warnings: [],
  };
  const fromCtrf = { tests: { passed: 1, total: 3 }, failedTests: ["t.py::é"], warnings: [] };

  it.each([
    ["UTF-8", (text) => text],
    ["UTF-8 with a mark", (text) => `\uFEFF${text}`],
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["blank lines around it", (text) => `\r\n${text}\r\n`],
  ])("reads either format, under any name, in %s", async (_, save) => {
    expect(await read({ "a/results.json": save(CTRF) })).toMatchObject(fromCtrf);
    expect(await read({ "a/results.xml": save(JUNIT) })).toMatchObject(fromJunit);
  });

  it("follows the encoding that XML declares", async () => {
    const bytes = Buffer.from(JUNIT.replace("utf-8", "ISO-8859-1"), "latin1");
    expect(await read({ "junit.xml": bytes })).toMatchObject(fromJunit);
  });

  it("counts a run once if it left both formats, and adds up files of one", async () => {
    expect(await read({ "ctrf.json": CTRF, "junit.xml": JUNIT })).toMatchObject(fromCtrf);
    expect(await read({ "ctrf.json": ctrf([]), "junit.xml": JUNIT })).toMatchObject(fromJunit);
    expect((await read({ "a.xml": JUNIT, "b.xml": JUNIT })).tests).toEqual({ passed: 2, total: 12 });
  });

  it("passes over files that are no reports", async () => {
    const files = { "reward.json": '{"a": 1}', "out.json": "{", "coverage.xml": "<coverage/>" };
    expect(await read(files)).toEqual({ tests: null, failedTests: [], warnings: [], found: false });
  });

  it.each([
    ["ctrf.json", CTRF.slice(0, 40), "JSON"],
    ["ctrf.json", ctrf([{ name: "a", status: "fine" }]), "results.tests[0]"],
    ["junit.xml", "", "Start tag expected"],
    ["out.xml", JUNIT.slice(0, JUNIT.indexOf("<testsuite>")), "cut short"],
    ["out.xml", `<!DOCTYPE t [<!ENTITY a "aaaa">]>${suite('<testcase name="&a;"/>')}`, "entities"],
  ])("warns of an unreadable %s (%#)", async (name, content, why) => {
    const { tests, warnings, found } = await read({ [name]: content });
    expect([tests, found, warnings.map(({ kind }) => kind)]).toEqual([null, true, ["report-unreadable"]]);
    expect(warnings[0].message).toContain(name);
    expect(warnings[0].message).toContain(why);
  });

  it("does not count a report that was cut, even if what is left parses", async () => {
    const warnings = [{ message: expect.stringContaining("too large") }];
    expect(await read({ "junit.xml": JUNIT }, ["junit.xml"])).toMatchObject({ tests: null, warnings });
  });
});

describe("parseJunit", () => {
  it("gives back any names and outcomes", async () => {
    const escape = (text) => text.replace(/[&<"\s]/g, (character) => `&#${character.codePointAt(0)};`);
    const bodies = { passed: "", failed: "<failure/>", skipped: "<skipped/>" };
    const test = fc.record({
      name: fc.string({ minLength: 1 }),
      status: fc.constantFrom(...Object.keys(bodies)),
    });
    const property = fc.asyncProperty(fc.array(test), async (tests) => {
      const cases = tests.map(
        ({ name, status }) => `<testcase name="${escape(name)}">${bodies[status]}</testcase>`,
      );
      expect(await parseJunit(Buffer.from(suite(cases.join("\n"))))).toEqual(tests);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("refuses a file that breaks off anywhere", async () => {
    for (let length = 0; length < JUNIT.length; length++) {
      await expect(parseJunit(Buffer.from(JUNIT.slice(0, length)))).rejects.toThrow();
    }
  });
});
