import { decodeText, parseJson } from "@benchgate/task";
import { asObject, asString } from "../json/values.js";
import type { TestCase } from "./junit.js";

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
  const tests = asObject(asObject(report).results).tests;
  if (!Array.isArray(tests)) throw new Error("it has no list at results.tests");
  return tests.map((test: unknown, index) => {
    const { name, status: written } = asObject(test);
    const status = STATUSES.get(asString(written).trim().toLowerCase());
    if (typeof name === "string" && status) return { name, status };
    throw new Error(`results.tests[${index}] lacks a name or a known status`);
  });
}
