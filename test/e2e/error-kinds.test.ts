import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { projectRoot } from "#test/cli";

/** The code that runs within a trial. */
const FOLDERS = [
  ...["agents", "downloads", "fleet", "network", "registry", "sandbox", "task", "verifier"].map(
    (name) => `${name}/src`,
  ),
  ...["runner/src/trial", "runner/src/schedule", "adapters/src/programbench/scoring"],
];
const RAISED = /\b(taskError|infrastructureError)\(\s*"([a-z-]+)"/g;

it("lists every kind of error that a trial can end in, under its owner", () => {
  const page = readFileSync(join(projectRoot, "docs/errors.md"), "utf8");
  const section = (title) => page.split(/^## /m).find((text) => text.startsWith(title));
  const listed = { taskError: section("The task's errors"), infrastructureError: section("Our errors") };
  const raised = FOLDERS.flatMap((folder) =>
    readdirSync(join(projectRoot, "libs", folder), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".ts") && !file.endsWith(".test.ts"))
      .flatMap((file) => [...readFileSync(join(projectRoot, "libs", folder, file), "utf8").matchAll(RAISED)]),
  );
  expect(raised.length).toBeGreaterThan(100);
  const missing = raised.filter(([, owner, kind]) => !listed[owner].includes(`\`${kind}\``));
  expect([...new Set(missing.map(([, owner, kind]) => `${owner} ${kind}`))]).toEqual([]);
});
