// Checks the source's imports, type imports included, and exits 1 on a fault. It reads the working folder.
// Which project may import which is in eslint.config.mjs.
import { cruise } from "dependency-cruiser";
import { folderCircles } from "./folder-circles.mjs";

const TESTS = String.raw`\.test\.ts$|(^|/)test/`;
const PROJECT = "^((?:apps|libs)/[^/]+)/";
const SOURCE = { path: `${PROJECT}src/`, pathNot: TESTS };

const forbidden = [
  // A circle through several projects is reported once, as one of folders.
  { name: "Files import each other in a circle", from: SOURCE, to: { circular: true, viaOnly: "^$1/" } },
  {
    name: "An import goes around a library's src/index.ts",
    from: SOURCE,
    to: { path: PROJECT, pathNot: ["^$1/", String.raw`^libs/[^/]+/src/index\.ts$`] },
  },
  { name: "Source imports a file of the tests", from: SOURCE, to: { path: TESTS } },
  // An alias that did not resolve would hide every circle that runs through it.
  { name: "An import does not resolve", from: SOURCE, to: { couldNotResolve: true } },
];

const { output } = await cruise(["apps", "libs"], {
  validate: true,
  ruleSet: { forbidden },
  tsConfig: { fileName: "tsconfig.base.json" },
  tsPreCompilationDeps: true,
  includeOnly: String.raw`^(apps/|libs/|test/|@benchgate/|\.)`,
  doNotFollow: TESTS,
});

const faults = [
  ...output.summary.violations.map(({ rule, from, to, cycle }) => {
    const files = cycle?.map(({ name }) => name) ?? [to];
    return `${rule.name}: ${[from, ...files].join(" → ")}`;
  }),
  ...folderCircles(
    output.modules.flatMap(({ source, dependencies }) =>
      dependencies.map(({ resolved }) => ({ from: source, to: resolved })),
    ),
  ).map((imports) =>
    ["Folders import each other in a circle:", ...imports.map(({ from, to }) => `${from} → ${to}`)].join(
      "\n  ",
    ),
  ),
];

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
