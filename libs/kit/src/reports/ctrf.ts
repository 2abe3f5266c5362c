import { decodeText, parseJson } from "@benchgate/task";
import { isObject } from "../json/values.js";
import type { TestCase } from "./test-case.js";

const STATUSES = new Map<string, TestCase["status"]>([
  ["passed", "passed"],
  ["failed", "failed"],
  ["skipped", "skipped"],
  ["pending", "skipped"],
  ["other", "skipped"],
]);

/** The tests of a report in the Common Test Report Format. Throws if the bytes are not one. */
export function parseCtrf(bytes: Uint8Array): TestCase[] {
  const report = parseJson(decodeText(bytes).trimStart());
  const tests = isObject(report) && isObject(report.results) ? report.results.tests : null;
  if (!Array.isArray(tests)) throw new Error("it has no list at results.tests");
  return tests.map((test: unknown, index) => {
    const { name, status: written } = isObject(test) ? test : {};
    const status = typeof written === "string" && STATUSES.get(written.trim().toLowerCase());
    if (typeof name === "string" && status) return { name, status };
    throw new Error(`results.tests[${index}] lacks a name or a known status`);
  });
}
