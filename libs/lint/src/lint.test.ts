import { join } from "node:path";
import { expect, it } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { Linter } from "./lint.js";

it("shows a check the instructions of another task's steps", async () => {
  const repositoryRoot = tempFolder({
    ...taskFiles({}, "tasks/own"),
    ...taskFiles({ "instruction.md": "Alone." }, "tasks/plain"),
    "tasks/stepped/task.toml": "",
    "tasks/stepped/steps/one/instruction.md": "First.",
    "tasks/stepped/steps/two/instruction.md": "Second.",
  });
  const run = async (_, { otherTasks }) =>
    (await otherTasks()).map(({ instruction }) => ({ message: instruction }));
  const registry = {
    list: (kind) => (kind === "checks" ? [{ name: "echo" }] : []),
    get: async () => ({ severity: "warning", run }),
  };
  const config = { tasksDir: "tasks", rules: {}, options: { checks: {} }, images: {} };
  const taskDirs = [join(repositoryRoot, "tasks/own")];
  const [{ findings }] = await new Linter(registry).lintFolders(taskDirs, config, repositoryRoot);
  expect(findings.map(({ message }) => message)).toEqual(["Alone.", "First.\n\nSecond."]);
});
