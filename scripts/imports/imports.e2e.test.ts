// Shows that the checks of imports can fail.
import { spawnSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { projectRoot } from "#test/cli";
import { tempFolder, type Files } from "#test/files";

const paths = Object.fromEntries(
  ["task", "registry"].map((name) => [`@benchgate/${name}`, [`./libs/${name}/src/index.ts`]]),
);
const importing = (...paths: string[]) => paths.map((path) => `export * from "${path}";\n`).join("");

/** Two sound libraries, with `changes`. */
const workspace = (changes: Files) =>
  tempFolder({
    "tsconfig.base.json": JSON.stringify({ compilerOptions: { paths } }),
    "apps/.keep": "",
    "libs/task/src/index.ts": importing("./read/file.js", "./errors.js"),
    "libs/task/src/errors.ts": "export type Failure = string;\n",
    "libs/task/src/read/file.ts": importing("../errors.js"),
    "libs/task/src/read/file.test.ts": importing("@benchgate/registry"),
    "libs/registry/src/index.ts": importing("@benchgate/task"),
    ...changes,
  });

function node(cwd: string, script: string, ...args: string[]) {
  const env = { ...process.env, NX_DAEMON: "false" };
  return spawnSync(process.execPath, [join(projectRoot, script), ...args], { cwd, env, encoding: "utf8" });
}

const check = (changes: Files) => node(workspace(changes), "scripts/imports/index.mjs");

it("passes imports that point one way, whatever tests import", () => {
  expect(check({})).toMatchObject({ status: 0, stderr: "" });
});

it("names each kind of fault", () => {
  const { status, stderr } = check({
    "libs/task/src/a.ts": 'import type { B } from "./b.js";\nexport type A = B[];\n',
    "libs/task/src/b.ts": 'import type { A } from "./a.js";\nexport type B = A[];\n',
    "libs/task/src/beside.ts": importing("./read/file.js"),
    "libs/task/src/left/deep/from.ts": importing("../../right/deep/to.js"),
    "libs/task/src/right/deep/to.ts": "export {};\n",
    "libs/task/src/right/from.ts": importing("../left/to.js"),
    "libs/task/src/left/to.ts": "export {};\n",
    "libs/task/src/upward.ts": 'await import("@benchgate/registry");\nexport {};\n',
    "libs/registry/src/around.ts": importing("../../task/src/errors.js"),
    "libs/registry/src/typo.ts": importing("@benchgate/tusk"),
    "libs/registry/src/helped.ts": importing("../test/helper.js"),
    "libs/registry/test/helper.ts": "export {};\n",
  });

  expect(status).toBe(1);
  for (const fault of [
    /^Files .* circle: .*a\.ts → .*b\.ts → .*a\.ts$/m,
    /^Folders .* circle:\n.*read\/file\.ts → .*errors\.ts\n.*beside\.ts → /m,
    /^Folders .* circle:(\n .*(left|right).*from\.ts → .*to\.ts){2}$/m,
    /^Folders .* circle:(\n .*)?\n.*upward\.ts → libs\/registry/m,
    /^An import goes around .*around\.ts → /m,
    /^An import does not resolve: .*typo\.ts → /m,
    /^Source imports a file of the tests: .*helped\.ts → /m,
  ])
    expect(stderr).toMatch(fault);
});

it("has ESLint refuse an import from a higher layer", () => {
  const cwd = workspace({
    "package.json": "{}",
    "libs/registry/src/index.ts": "export const name = 1;\n",
    "libs/task/src/upward.ts": importing("@benchgate/registry"),
  });
  const projects = ["libs/task/project.json", "libs/registry/project.json"];
  for (const path of ["nx.json", "tools/nx", "eslint.config.mjs", "tsconfig.lint.json", ...projects])
    cpSync(join(projectRoot, path), join(cwd, path), { recursive: true });
  symlinkSync(join(projectRoot, "node_modules"), join(cwd, "node_modules"));

  // The rule reads the graph that the last Nx command left.
  expect(node(cwd, "node_modules/.bin/nx", "show", "projects").status).toBe(0);
  expect(node(cwd, "node_modules/.bin/eslint", "libs/task/src/upward.ts")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/"scope:task".*enforce-module-boundaries/),
  });
});
