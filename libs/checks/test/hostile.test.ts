import { truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { readPython } from "../src/python/statements.js";
import { commandsIn } from "../src/shell/commands.js";
import { splitScript } from "../src/shell/words.js";
import { building, lint, placed, taskWith } from "./lint.js";
import { grading } from "./samples.js";

const PIECES = [..."\"'`$(){}[]<>|&;#\\=\n -a1", "<<A", "\nA\n", "[[", "]]", "sh -c ", "a=", '"""'];

describe("a hostile task", () => {
  it("cannot make a parser throw, or lose count of lines", async () => {
    const texts = fc
      .array(fc.constantFrom(...PIECES), { maxLength: 60, size: "max" })
      .map((pieces) => pieces.join(""));
    const property = fc.asyncProperty(texts, async (text) => {
      const lines = [
        ...(await commandsIn(await splitScript(text), "a")),
        ...(await readPython(text)).statements.flatMap((each) => [each, ...each.strings]),
      ];
      return lines.every(({ line }) => line >= 1 && line <= text.split("\n").length);
    });
    await fc.assert(property, { seed: 6, numRuns: 2000 });
  });

  // At this size, quadratic work or deep recursion ends in the test's time limit or in an exception.
  it.each(["$(", '"$(', "<<A ", "a=$a$a ", "sh <<A\n", "./", "-", "def test_a(", "sk-proj-"])(
    "is read to its end when its files repeat %j",
    async (piece) => {
      const text = `\n${piece.repeat(300_000 / piece.length)}`;
      const files = ["instruction.md", "tests/test_a.py", "solution/solve.sh"].map((file) => [
        file,
        `a${text}`,
      ]);
      const dir = taskWith({ ...Object.fromEntries(files), ...grading("true", `pip download a>=1${text}`) });
      expect(placed(await lint(dir))).toContain("unquoted-bound tests/test.sh:2");
    },
  );

  it("is told of each script that was not read whole", async () => {
    const dir = taskWith({
      "solution/solve.sh": "def test_a(".repeat(3000),
      "tests/test_a.py": `assert a == 1\n${"# c\n".repeat(5000)}`,
    });
    expect(placed(await lint(dir))).toEqual(
      expect.arrayContaining(["script-not-read solution/solve.sh:1", "script-not-read tests/test_a.py:1"]),
    );
  });

  it("is read the same on a slow machine, or else not judged", async () => {
    const text = "a b\n".repeat(1000);
    const clock = vi.spyOn(process, "cpuUsage");
    onTestFinished(() => clock.mockRestore());
    const taking = (seconds) => {
      clock.mockReturnValue({ user: seconds * 1e6, system: 0 }).mockReturnValueOnce({ user: 0, system: 0 });
      return splitScript(text);
    };
    expect(await taking(30)).toHaveLength(1000);
    await expect(taking(90)).rejects.toMatchObject({ owner: "infrastructure" });
  });

  it.each(["cat <<A; ls\nA", "cat <<A >a && cat <<B >b\nA\nB", "ls !(a) `b``c`"])(
    "has the lines of its build after %j followed",
    async (start) => {
      const lintWith = (last) =>
        lint(
          taskWith({
            ...building("COPY . .\nRUN sh setup.sh"),
            "environment/setup.sh": `${start}\n${last}\n`,
            "environment/expected.txt": "the answer is forty-two",
            "tests/expected.txt": "the answer is forty-two",
          }),
        );
      expect(await lintWith("rm expected.txt")).toEqual([]);
      expect(placed(await lintWith("true"))).toEqual(["answers-in-image environment/Dockerfile:3"]);
    },
  );

  it("has large files compared to their last byte", async () => {
    const dir = taskWith({
      ...building("COPY . ."),
      "environment/expected.bin": "",
      "tests/expected.bin": "",
    });
    for (const folder of ["environment", "tests"]) truncateSync(join(dir, folder, "expected.bin"), 8 << 20);
    expect(placed(await lint(dir))).toEqual(["answers-in-image environment/Dockerfile:3"]);
    const ending = (last) => Buffer.concat([Buffer.alloc(8 << 20), Buffer.from(last)]);
    const unlike = { "environment/expected.bin": ending("a"), "tests/expected.bin": ending("b") };
    expect(await lint(taskWith({ ...building("COPY . ."), ...unlike }))).toEqual([]);
  });

  it("gets 50 findings of a rule, and a count of the rest", async () => {
    const findings = await lint(taskWith(building("RUN pip install a>=1\n".repeat(60))));
    expect(findings).toHaveLength(51);
    expect(findings.at(-1).message).toBe("10 more like these are not shown.");
  });
});

it("gives one warning for all the tasks that are like this one", async () => {
  const instruction = `Write /app/answer.txt. ${Array.from({ length: 30 }, (_, n) => `word${n}`).join(" ")}`;
  const others = ["a", "b", "c"].map((path) => ({ path, instruction }));
  expect(await lint(taskWith({ "instruction.md": instruction }), { others })).toMatchObject([
    { rule: "near-duplicate", message: expect.stringContaining("that of a. It is also like b, c.") },
  ]);
});
