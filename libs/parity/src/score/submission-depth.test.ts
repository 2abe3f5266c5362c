import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readTask } from "@benchgate/task";
import { taskFiles, tempFolder } from "#test/files";
import { extraFolder, warningOfDepth } from "./submission-depth.js";

describe("a submission's extra folder", () => {
  it.each([
    ["mine", ["mine/answer.txt"], "Write /app/answer.txt."],
    ["app", ["app/answer.txt"], "Write /app/answer.txt."],
    ["mine", ["README.md", "mine/answer.txt"], "Write answer.txt."],
    ["a/b", ["a/b/compile.sh", "a/b/src/main.c"], "Write `compile.sh`."],
    ["output", ["output/output/sums.csv"], "Write /app/output/sums.csv."],
    ["solution", ["solution/main.c", ".DS_Store", "__MACOSX/solution/._main.c"], "Write a solution."],
    [null, ["answer.txt", "old/answer.txt"], "Write /app/answer.txt."],
    [null, ["output/sums.csv"], "Write /app/output/sums.csv."],
    [null, ["output/sums.csv"], "Write sums.csv in `output`."],
    [null, ["src/deep/main.c"], "Mend the program in src/."],
    [null, ["main.c", "lib/util.c"], "Write a program."],
    [null, [], "Write /app/answer.txt."],
  ])("is %s in %j for: %s", (folder, files, instruction) => {
    expect(extraFolder(files, instruction)).toBe(folder);
  });

  it("is found in a tar that a verifier reads itself, unless the reward is full", async () => {
    const dir = tempFolder({ ...taskFiles({}, "t"), "work/mine/compile.sh": "" });
    const submission = join(dir, "work.tgz");
    execFileSync("tar", ["-czf", submission, "-C", join(dir, "work"), "."]);
    const spec = { submission, reading: await readTask(join(dir, "t")) };
    const warnings = async (reward) =>
      (await warningOfDepth({ run: async () => ({ reward, warnings: [] }) }).run(spec)).warnings;
    expect(await warnings(0)).toEqual([
      { kind: "submission-too-deep", message: expect.stringContaining(" mine/,") },
    ]);
    expect(await warnings(1)).toEqual([]);
  });
});
