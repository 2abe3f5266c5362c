// Gives every project its targets, which nx.json defines, and the inputs that follow from what its tests import.
import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { Reach } from "./reach.mjs";

const TEST = /\.test\.ts$/;
const SLOW_TEST = /\.(e2e|long)\.test\.ts$/;
const SOURCE = /^(apps|libs)\/[^/]+\/src\/(?!(.*\/)?test\/|.*\.test\.ts$)/;
const PART_OF_PROJECT = /^(apps|libs)\/[^/]+\/(src|test)(?=\/)/;
/** It gives a test the workspace's root, from which the test may read anything. */
const READS_ANYTHING = "test/support/cli.ts";

const projectOf = (path) => /^(?:apps|libs)\/([^/]+)/.exec(path)?.[1];

function filesIn(workspaceRoot, folder) {
  return readdirSync(join(workspaceRoot, folder), { recursive: true })
    .map((path) => posix.join(folder, path.replaceAll("\\", "/")))
    .filter((path) => path.endsWith(".ts"));
}

/**
 * What a project's quick tests use outside it. Of another project that is the whole of `src` or `test`,
 * as code also reads the files beside it.
 */
function testInputs(root, tests, reach) {
  const reached = reach.from(tests).filter((path) => !path.startsWith(`${root}/`));
  if (reached.includes(READS_ANYTHING)) return ["{workspaceRoot}/**/*"];
  const paths = new Set(reached.map((path) => PART_OF_PROJECT.exec(path)?.[0] ?? path));
  const globs = [...paths]
    .sort()
    .map((path) => `{workspaceRoot}/${path}${reach.isFolder(path) ? "/**/*" : ""}`);
  return [...globs, "!{workspaceRoot}/**/*.test.ts"];
}

function configure(root, names, reach) {
  const files = filesIn(reach.root, root);
  const source = files.filter((path) => SOURCE.test(path));
  const quickTests = files.filter((path) => TEST.test(path) && !SLOW_TEST.test(path));
  const imported = new Set(source.flatMap((path) => reach.namedBy(path)).map(projectOf));
  const hasE2e = files.some((path) => path.endsWith(".e2e.test.ts"));
  return {
    // Nx would count a test's imports too, and every project would depend on the platform.
    implicitDependencies: names.filter((name) => !imported.has(name)).map((name) => `!${name}`),
    namedInputs: { usedByTests: testInputs(root, quickTests, reach) },
    targets: { typecheck: {}, lint: {}, test: {}, ...(hasE2e && { e2e: {} }) },
  };
}

export const createNodesV2 = [
  "{apps,libs}/*/project.json",
  (projectFiles, _options, { workspaceRoot }) => {
    const reach = new Reach(workspaceRoot);
    const names = projectFiles.map(projectOf);
    return projectFiles.map((file) => {
      const root = posix.dirname(file);
      return [file, { projects: { [root]: configure(root, names, reach) } }];
    });
  },
];
