import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { taskFiles, tempFolder } from "#test/files";
import { createInstance } from "../instance.js";

const reads = vi.hoisted(() => ({ instruction: 0, config: 0 }));
vi.mock("@benchgate/task", async (original) => {
  const real = await original();
  return { ...real, readTaskFile: (...args) => (reads.instruction++, real.readTaskFile(...args)) };
});
vi.mock("../../../job-file/src/config/parse.js", async (original) => {
  const real = await original();
  return { parseConfig: (...args) => (reads.config++, real.parseConfig(...args)) };
});

const COUNT = 12;
const instruction = (index) => Array.from({ length: 30 }, (_, word) => `w${word}x${index >> 1}`).join(" ");

describe.each(["tasks", "elsewhere"])("check %s/*", (folder) => {
  const cwd = () =>
    tempFolder(
      Object.assign(
        { "benchgate.yaml": "retries: 2", [`${folder}/README.md`]: "", [`${folder}/notes/a.txt`]: "" },
        ...Array.from({ length: COUNT }, (_, index) =>
          taskFiles({ "instruction.md": instruction(index) }, `${folder}/t${index}`),
        ),
      ),
    );
  async function check(dir, paths) {
    Object.assign(reads, { instruction: 0, config: 0 });
    const output = await createInstance({ cwd: dir, home: tempFolder() }).check({ paths });
    return { output, reads: { ...reads } };
  }

  it("reads and finds what a check of the folder does", async () => {
    const dir = cwd();
    const whole = await check(dir, [folder]);
    expect(whole.reads.instruction).toBeGreaterThanOrEqual(COUNT);
    const alike = whole.output.tasks.filter(({ findings }) =>
      findings.some(({ rule }) => rule === "near-duplicate"),
    );
    expect(alike).toHaveLength(COUNT);
    const each = readdirSync(join(dir, folder)).map((name) => join(folder, name));
    expect(await check(dir, each)).toEqual(whole);
  });

  it("still refuses a file that is named by itself", async () => {
    await expect(check(cwd(), [`${folder}/t0`, `${folder}/README.md`])).rejects.toThrow("is a file");
  });
});
