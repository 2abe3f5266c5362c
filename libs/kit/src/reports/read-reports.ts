import { readFile } from "node:fs/promises";
import { extname, join, relative } from "node:path";
import { sandboxPaths, type Score } from "@benchgate/registry";
import { decodeText, messageOf, quickFs, type Note } from "@benchgate/task";
import { parseCtrf } from "./ctrf.js";
import { parseJunit, type TestCase } from "./junit.js";

export interface TestReports extends Pick<Score, "tests" | "failedTests" | "warnings"> {
  /** Whether there is any report, even an empty or unreadable one. Then a test runner did start. */
  found: boolean;
}

/**
 * One run often leaves both, so only the first format that lists a test counts. The hints tell a broken report from a
 * file that was never meant as one.
 */
const FORMATS = [
  {
    label: "CTRF",
    extension: ".json",
    nameHint: /ctrf/i,
    textHint: /"reportFormat"\s*:\s*"CTRF"/,
    parse: parseCtrf,
  },
  { label: "JUnit", extension: ".xml", nameHint: /junit/i, textHint: /<testsuite/, parse: parseJunit },
];

/** Counts the tests of the CTRF reports under a folder, or else of its JUnit reports. `cut` lists files that are not whole. */
export async function readTestReports(folder: string, cut: readonly string[] = []): Promise<TestReports> {
  const files = (await quickFs.entriesUnder(folder))
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
  const warnings: Note[] = [];
  const lists: TestCase[][] = [];

  for (const format of FORMATS) {
    if (lists.some((list) => list.length > 0)) break;
    for (const file of files.filter((name) => extname(name).toLowerCase() === format.extension)) {
      const bytes = await readFile(join(folder, file));
      try {
        if (cut.includes(file)) throw new Error("it is too large");
        lists.push(await format.parse(bytes));
      } catch (error) {
        if (format.nameHint.test(file) || format.textHint.test(decodeText(bytes))) {
          warnings.push(unreadable(file, format.label, error));
        }
      }
    }
  }
  const cases = lists.flat();
  const passed = cases.filter(({ status }) => status === "passed").length;
  const failedTests = cases.filter(({ status }) => status === "failed").map(({ name }) => name);
  const tests = cases.length > 0 ? { passed, total: cases.length } : null;
  return { tests, failedTests, warnings, found: lists.length + warnings.length > 0 };
}

function unreadable(file: string, label: string, error: unknown): Note {
  const why = messageOf(error).replace(/\s+/g, " ").slice(0, 200);
  const message = `${sandboxPaths.verifierLogs}/${file} cannot be read as ${label} (${why}), so its tests are not counted. The reward is not affected.`;
  return { kind: "report-unreadable", message };
}
