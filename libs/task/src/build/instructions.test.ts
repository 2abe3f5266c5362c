import { describe, expect, it } from "vitest";
import { instructionPaths, readInstructions } from "./instructions.js";

const read = (...lines) => readInstructions(lines.join("\n")).instructions;

describe("readInstructions", () => {
  it("gives each instruction its line, flags and words", () => {
    expect(read("# why", 'run --mount=a="b c" --mount=d --x \\', '  echo "e f"', 'CMD ["g"]')).toMatchObject([
      {
        keyword: "RUN",
        line: 2,
        flags: [
          ["mount", "a=b c"],
          ["mount", "d"],
          ["x", undefined],
        ],
        words: ["echo", '"e f"'],
        json: null,
      },
      { keyword: "CMD", line: 4, json: ["g"] },
    ]);
  });

  it("gives each heredoc its body, and keeps its word out of the paths", () => {
    const [copy, run] = read("COPY << A x <<-'B' /to/", "RUN a", "", "A", "\t$b", "\tB", "RUN a <<<b '<<C'");
    expect(copy.heredocs).toEqual([
      { word: "<< A", name: "A", body: "RUN a\n\n", line: 2, expands: true, closed: true },
      { word: "<<-'B'", name: "B", body: "$b\n", line: 5, expands: false, closed: true },
    ]);
    expect(instructionPaths(copy)).toEqual(["x", "/to/"]);
    expect(run).toMatchObject({ line: 7, heredocs: [] });
  });
});
