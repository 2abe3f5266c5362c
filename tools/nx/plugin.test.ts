import { expect, it } from "vitest";
import { tempFolder, type Files } from "#test/files";
import { createNodesV2 } from "./plugin.mjs";

/** What the plugin makes of `middle`, whose source imports `low`. */
function middleWith(files: Files) {
  const workspaceRoot = tempFolder({
    "libs/low/src/index.ts": "",
    "libs/middle/src/index.ts": 'import "@benchgate/low";',
    "libs/high/src/index.ts": "",
    ...files,
  });
  const projectFiles = ["middle", "low", "high"].map((name) => `libs/${name}/project.json`);
  const [[, { projects }]] = createNodesV2[1](projectFiles, {}, { workspaceRoot });
  return projects["libs/middle"];
}

it("keeps an e2e test's imports out of the graph, and out of the quick tests' inputs", () => {
  const project = middleWith({ "libs/middle/test/a.e2e.test.ts": 'import "@benchgate/high";' });

  expect(project.implicitDependencies).toEqual(["!middle", "!high"]);
  expect(project.namedInputs.usedByTests.join()).not.toContain("high");
  expect(Object.keys(project.targets)).toEqual(["typecheck", "lint", "test", "e2e"]);
});

it("takes for inputs what a quick test imports through its helpers, and the files that it names", () => {
  const project = middleWith({
    "libs/middle/src/a.test.ts": 'import "#test/helper"; read("../../../docs/rules.md");',
    "test/support/helper.ts": 'import "../../libs/high/test/server.js";',
    "libs/high/test/server.ts": 'await import("@benchgate/high");',
    "docs/rules.md": "",
  });

  expect(project.namedInputs.usedByTests).toEqual([
    "{workspaceRoot}/docs/rules.md",
    "{workspaceRoot}/libs/high/src/**/*",
    "{workspaceRoot}/libs/high/test/**/*",
    "{workspaceRoot}/test/support/helper.ts",
    "!{workspaceRoot}/**/*.test.ts",
  ]);
  expect(project.targets).not.toHaveProperty("e2e");
});

it("takes everything for a quick test that is given the workspace's root", () => {
  const project = middleWith({
    "libs/middle/src/a.test.ts": 'import "#test/cli";',
    "test/support/cli.ts": "",
  });

  expect(project.namedInputs.usedByTests).toEqual(["{workspaceRoot}/**/*"]);
});
