import { decodeText } from "@benchgate/task";
import { parseXml, type XmlElement } from "./xml.js";

/** One test of a report. */
export interface TestCase {
  name: string;
  status: "passed" | "failed" | "skipped";
}

const SUITES = ["testsuites", "testsuite"];

/** The tests of a JUnit report. Throws if the bytes are not well-formed JUnit XML. */
export async function parseJunit(bytes: Uint8Array): Promise<TestCase[]> {
  const root = await parseXml(decodeXml(bytes), { strict: false });
  if (!SUITES.includes(tagOf(root))) throw new Error("its root is neither <testsuites> nor <testsuite>");
  const cases = testCasesIn(root);
  // pytest lists a test a second time if it fails and then its teardown does.
  const repeats = (element: XmlElement, previous: XmlElement | undefined): boolean | undefined =>
    previous && has(previous, "failure") && has(element, "error") && nameOf(previous) === nameOf(element);
  return cases
    .filter((element, index) => !repeats(element, cases[index - 1]))
    .map((element) => ({ name: nameOf(element), status: statusOf(element) }));
}

function decodeXml(bytes: Uint8Array): string {
  const text = decodeText(bytes);
  // A declaration often outlives the encoding that it names, so valid UTF-8 is taken as that.
  const declared = /^\s*<\?xml[^>]{0,100}encoding=["']([\w-]+)/.exec(text)?.[1];
  if (!declared || /^utf/i.test(declared) || !text.includes("\uFFFD")) return text;
  return new TextDecoder(declared).decode(bytes);
}

/** Without the prefix of its namespace, and in lower case. */
function tagOf({ tag }: XmlElement): string {
  return tag.slice(tag.indexOf(":") + 1).toLowerCase();
}

function testCasesIn(element: XmlElement): XmlElement[] {
  if (tagOf(element) === "testcase") return [element];
  return SUITES.includes(tagOf(element)) ? element.children.flatMap(testCasesIn) : [];
}

function has({ children }: XmlElement, tag: string): boolean {
  return children.some((child) => tagOf(child) === tag);
}

function statusOf(element: XmlElement): TestCase["status"] {
  if (has(element, "failure") || has(element, "error")) return "failed";
  // GoogleTest and CTest mark a disabled test by an attribute alone.
  const notRun = ["notrun", "disabled"].includes(element.attributes.status?.trim().toLowerCase() ?? "");
  return notRun || has(element, "skipped") ? "skipped" : "passed";
}

function nameOf(element: XmlElement): string {
  const parts = new Set([element.attributes.classname, element.attributes.name]);
  return [...parts].filter(Boolean).join(".");
}
