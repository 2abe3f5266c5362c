/** One test of a report. */
export interface TestCase {
  name: string;
  status: "passed" | "failed" | "skipped";
}
