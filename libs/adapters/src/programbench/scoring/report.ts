import { parseXml, type XmlElement } from "@benchgate/kit";
import { messageOf } from "@benchgate/task";
import type { Row } from "./eval-file.js";

/** One attempt's `results.xml`. */
export interface Report {
  /** Or why it is not JUnit. */
  rows: Row[] | { unreadable: string };
  /** Test cases whose xdist worker died. */
  crashed: number;
  /** All other test cases. */
  survived: number;
}

/** The whole text stays in the report's file. */
const MAX_EXTRA_LENGTH = 4000;
const RESULTS = ["skipped", "failure", "error"] as const;
type Result = XmlElement & { tag: (typeof RESULTS)[number] };

export async function readReport(bytes: Uint8Array, branch: string): Promise<Report> {
  let xml: string;
  let root: XmlElement;
  try {
    // Upstream reads UTF-8, whatever the file declares.
    xml = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    root = await parseXml(xml, { strict: true });
  } catch (error) {
    return { rows: { unreadable: messageOf(error) }, crashed: 0, survived: 0 };
  }
  const everyCase = descendants(root, ["testcase"]);
  // Upstream looks for the phrase before it decodes entities.
  const crashed = xml.includes("worker '") ? everyCase.filter(hasCrashed).length : 0;
  const rows = casesOf(root)?.flatMap((element) => rowOf(element, branch) ?? []);
  return {
    rows: rows ?? { unreadable: "its root is neither <testsuites> nor <testsuite>" },
    crashed,
    survived: everyCase.length - crashed,
  };
}

/** To upstream, an element in a namespace is another element. */
function is(element: XmlElement, tag: string): boolean {
  return element.tag === tag && !element.attributes.xmlns;
}

function descendants(element: XmlElement, tags: readonly string[], found: XmlElement[] = []): XmlElement[] {
  if (element.attributes.xmlns) return found;
  if (tags.includes(element.tag)) found.push(element);
  for (const child of element.children) descendants(child, tags, found);
  return found;
}

/** A case outside every suite is not seen. */
function casesOf(root: XmlElement): XmlElement[] | null {
  if (is(root, "testsuite")) return casesInSuite(root);
  return is(root, "testsuites") ? casesInSuitesOf(root) : null;
}

function casesInSuite(suite: XmlElement): XmlElement[] {
  return suite.children.filter((child) => is(child, "testcase")).concat(casesInSuitesOf(suite));
}

function casesInSuitesOf({ children }: XmlElement): XmlElement[] {
  return children.filter((child) => is(child, "testsuite")).flatMap(casesInSuite);
}

function hasCrashed({ children }: XmlElement): boolean {
  return children.some((child) => {
    if (!is(child, "error") && !is(child, "failure")) return false;
    const words = `${child.attributes.message ?? ""} ${child.text}`;
    return words.includes("worker '") && words.includes("crashed");
  });
}

function rowOf(element: XmlElement, branch: string): Row | null {
  const { classname, name: own, time } = element.attributes;
  // "None" is how Python spells the missing name.
  const name = classname ? `${classname}.${own ?? "None"}` : own;
  if (!name) return null;
  const extra: Row["extra"] = {};
  const seconds = time ? Number(time.replaceAll(",", "")) : NaN;
  if (Number.isFinite(seconds)) extra.time = seconds;

  const [first, ...others] = descendants(element, RESULTS) as Result[];
  if (!first) return { name, branch, status: "passed", extra };
  if (others.some(({ tag }) => tag !== first.tag)) {
    extra.error_details = "The test case has results of more than one kind.";
    return { name, branch, status: "system_error", extra };
  }
  if (first.attributes.message) extra.message = clip(first.attributes.message);
  if (first.text) extra.text = clip(first.text);
  return { name, branch, status: first.tag, extra };
}

/** The copy holds no half of a character, which upstream could not load, and does not keep the report in memory. */
function clip(text: string): string {
  return Buffer.from(text.slice(0, MAX_EXTRA_LENGTH)).toString();
}
