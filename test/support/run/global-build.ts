// Builds the source once for a run of the tests, in a folder that no other run or build writes to.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";

export default function build(project) {
  const root = join(import.meta.dirname, "../../..");
  mkdirSync(join(root, "tmp"), { recursive: true });
  const dist = mkdtempSync(join(root, "tmp/dist-"));
  const run = () => void execFileSync(process.execPath, [join(root, "scripts/build.mjs"), dist]);
  run();
  project.onTestsRerun(run);
  project.provide("dist", dist);
  return () => rmSync(dist, { recursive: true, force: true });
}
