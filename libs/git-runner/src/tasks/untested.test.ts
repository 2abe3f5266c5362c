import { describe, expect, it } from "vitest";
import { layout, pullRequest, task } from "../../test/change.js";

const COMMIT = "1".repeat(40);
const inFolder = (folder, ...names) => Object.fromEntries(names.map((name) => [`${folder}/${name}`, name]));
const terminalBench1 = (folder) =>
  inFolder(folder, "task.yaml", "Dockerfile", "solution.sh", "run-tests.sh", "tests/test_outputs.py");

async function outcome(files, change, settings = {}) {
  const found = await (await pullRequest(files, change)).changedTasks({ ...layout, ...settings });
  return {
    ...found,
    tasks: found.tasks.map(({ path }) => path),
    untested: found.untested.map(({ rule, file }) => `${rule} ${file}`).sort(),
    messages: found.untested.map(({ message }) => message).join("\n"),
  };
}

describe("a change to a task that no stage would test", () => {
  it("is an error that names the fix, however the task is hidden", async () => {
    const { tasks, untested, messages, strayFiles } = await outcome(
      { ...task("tasks/a"), ...task("old/edited") },
      {
        ...task("datasets/new"),
        "old/edited/environment/data.csv": "1",
        ...inFolder("bare", "instruction.md", "tests/test.sh", "solution/solve.sh"),
        ...terminalBench1("tasks/group/first"),
        ...terminalBench1("elsewhere/first"),
        ...inFolder("tasks/capital", "Task.toml"),
        ...inFolder("tasks/slips", "instructions.md", "Tests/test.sh"),
        ...task("tasks/a/variant"),
        "tasks/alias": { link: "a" },
        "tasks/far": { link: "/srv/tasks/far" },
        "tasks/set": { link: "../old" },
      },
    );
    expect([tasks, strayFiles]).toEqual([["tasks/a"], []]);
    expect(untested).toEqual([
      "task-layout elsewhere/first/task.yaml",
      "task-layout tasks/capital/Task.toml",
      "task-layout tasks/group/first/task.yaml",
      "task-layout tasks/slips/instructions.md",
      "task-link tasks/alias",
      "task-link tasks/far",
      "task-link tasks/set",
      "task-nested tasks/a/variant/task.toml",
      "task-outside bare/instruction.md",
      "task-outside datasets/new/task.toml",
      "task-outside old/edited/task.toml",
    ]);
    for (const fix of ["set tasksDir", "harbor task migrate", "Put the folder in its place", "ignorePaths"])
      expect(messages).toContain(fix);
  });

  it("includes the tasks folder or the repository being the task", async () => {
    expect((await outcome({}, task("tasks"))).untested).toEqual(["task-outside tasks/task.toml"]);
    expect((await outcome({}, { "task.toml": "" })).untested).toEqual(["task-outside task.toml"]);
  });

  it("includes what changes behind a link or in a submodule that was there before", async () => {
    const linked = { "vendor/set": { submodule: COMMIT }, "tasks/t": { link: "../vendor/set/t" } };
    const bump = { "vendor/set": { submodule: "2".repeat(40) } };
    expect((await outcome(linked, bump)).untested).toEqual(["task-link tasks/t"]);
    expect((await outcome({}, bump, { tasksDir: "vendor/set/tasks" })).untested).toEqual([
      "submodule vendor/set",
    ]);
  });

  it("marks a task as modified when a file that it links to changes", async () => {
    const files = {
      ...{ ...task("tasks/a"), ...task("tasks/b"), ...task("tasks/c") },
      ...{ "shared/check.py": "1", "README.md": "1" },
      "tasks/a/tests/check.py": { link: "../../../shared/check.py" },
      "tasks/b/tests": { link: "../../shared" },
      "tasks/c/README.md": { link: "../../README.md" },
    };
    expect((await outcome(files, { "shared/check.py": "2", "README.md": "2" })).tasks).toEqual([
      "tasks/a",
      "tasks/b",
    ]);
  });

  it("is not seen in other code, a task's own data, or a task that is only removed or untouched", async () => {
    const { tasks, untested } = await outcome(
      { ...task("tasks/group/a"), ...task("gone"), ...task("template"), "tasks/t": { link: "group/a" } },
      {
        gone: null,
        ...inFolder("service", "Dockerfile", "tests/test.sh", "solution.py", "environment/x"),
        ...inFolder("tasks/group", "instructions.md", "test.sh"),
        ...inFolder("tasks/_lib", "util.py", "tests/test_util.py"),
        ...task("tasks/group/a/tests/fixture"),
        ".github/ISSUE_TEMPLATE/task.yaml": "",
        "tasks/README.md": { link: "../README.md" },
        "tasks/lib": { link: "_lib" },
        "vendor/library": { submodule: COMMIT },
      },
    );
    expect([tasks, untested]).toEqual([["tasks/group/a"], []]);
  });

  it("is let through by ignorePaths, which never hides a part of a task", async () => {
    const found = await outcome(
      task("tasks/a"),
      {
        ...task("test/fixtures/x"),
        ...terminalBench1("legacy/y"),
        ...task("tasks/_template"),
        "tasks/a/tests/fixtures/expected.txt": "2",
        ...task("other/z"),
      },
      { ignorePaths: ["**/fixtures", "./legacy/", "tasks/_*", "!nothing"] },
    );
    expect(found).toMatchObject({
      tasks: ["tasks/a"],
      untested: ["task-outside other/z/task.toml"],
      ignored: ["legacy/y", "tasks/_template", "test/fixtures/x"],
    });
  });
});
