import { describe, expect, it } from "vitest";
import { lint, taskWith } from "./lint.js";

async function found(files) {
  const dir = taskWith({
    "tests/test_a.py": "# CANARY 7\n",
    "tests/.hidden.py": "assert True\n",
    "tests/data/expected.txt": "42\n",
    "tests/image.bin": "\0",
  });
  const findings = await lint(dir, { options: { "canary-missing": { text: "CANARY 7", files } } });
  return findings.flatMap(({ rule, file, message }) => (rule === "canary-missing" ? [file ?? message] : []));
}

describe("the canary's files", () => {
  it.each([
    ["tests/*", ["tests/.hidden.py", "tests/test.sh"]],
    ["**/*.{txt,md}", ["instruction.md", "tests/data/expected.txt"]],
    ["./tests/data/", ["tests/data/expected.txt"]],
    ["tests/test_*.py", []],
  ])("may be the glob %s", async (pattern, missing) => {
    expect((await found([pattern])).sort()).toEqual(missing);
  });

  it("are reported if they match nothing", async () => {
    expect(await found(["test/*", "solve.sh"])).toEqual([
      expect.stringContaining("test/* matches no file"),
      expect.stringContaining("solve.sh matches no file"),
    ]);
  });
});
