import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Parts of the paths of the files that take longest. One that started late would run on alone at the end. */
const LONGEST = [
  "/resume.e2e",
  "/ssh.e2e",
  "/manual-commands",
  "/programbench-",
  "/trial.e2e",
  "/local.e2e",
  "/gate.e2e",
  "/audit.e2e",
  "/blame.e2e",
  "/sweep.",
  "/package.",
  "/harbor-reward.",
  "/fleet",
  "-conformance.e2e",
  "/cli-agents-",
];

function rank({ moduleId }: TestSpecification) {
  const at = LONGEST.findIndex((part) => moduleId.includes(part));
  return at === -1 ? LONGEST.length : at;
}

/** Vitest has no timings in a fresh clone, and would go by size. After these come the other e2e files, then the quick ones. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
