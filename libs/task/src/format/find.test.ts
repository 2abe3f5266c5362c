import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { findTasks } from "./find.js";

describe("findTasks", () => {
  it("gives a task's own folder, absolute, and none inside it", async () => {
    const dir = tempFolder({ ...taskFiles(), ...taskFiles({}, "tests/sample") });
    expect(await findTasks(relative(".", dir))).toEqual([dir]);
  });

  it("finds tasks at any depth, also those that lack task.toml or are linked", async () => {
    const dir = tempFolder({
      "group/deep/é a/task.toml": "",
      "b/instruction.md": "",
      "c/environment/Dockerfile": "",
      "d/tests/test.sh": "",
      "e/solution/solve.sh": "",
      "environment/task.toml": "",
      "docs/tests/notes.md": "",
      ".hidden/a/task.toml": "",
      "node_modules/a/task.toml": "",
    });
    symlinkSync(".hidden/a", join(dir, "linked"));
    symlinkSync(".", join(dir, "loop"));
    const names = ["b", "c", "d", "e", "environment", "group/deep/é a", "linked"];
    expect(await findTasks(dir)).toEqual(names.map((name) => join(dir, name)));
  });

  it.each([
    ["nothing", "bad-path"],
    ["docs/a.md", "path-not-folder"],
    ["docs", "no-tasks"],
  ])("refuses %s as bad usage", async (name, kind) => {
    const path = join(tempFolder({ "docs/a.md": "" }), name);
    await expect(findTasks(path)).rejects.toMatchObject({
      kind,
      owner: "usage",
      message: expect.stringContaining(path),
    });
  });
});
