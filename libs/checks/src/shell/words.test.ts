import { describe, expect, it } from "vitest";
import { splitScript } from "./words.js";

const wordsOf = async (text) => (await splitScript(text)).map(({ words }) => words);

describe("splitScript", () => {
  it("removes quotes, and puts a substitution's commands first", async () => {
    expect(await wordsOf(`A=1 echo "a $(pwd) \\"b"'c' d\\ e \\\n  \${F:-g} # h`)).toEqual([
      ["pwd"],
      ["A=1", "echo", 'a $() "bc', "d e", "${F:-g}"],
    ]);
  });

  it("gives a redirection to its own command, which keeps the arguments after it", async () => {
    expect(await splitScript("cd a &&\npip install b>=1 c 2>log", 5)).toMatchObject([
      { words: ["cd", "a"], redirects: [], line: 5, end: "&&" },
      {
        words: ["pip", "install", "b", "c"],
        redirects: [
          { operator: ">", target: "=1", touches: "b" },
          { operator: ">", target: "log", touches: null },
        ],
        line: 6,
      },
    ]);
  });

  it("takes >= for a redirection in [ ], and not in [[ ]] or (( ))", async () => {
    const commands = await splitScript("[ $a >= 1 ]\n[[ $a > 1 && -f b ]]\n(( a >= 1 ))");
    expect(commands.map(({ redirects }) => redirects.map(({ target }) => target))).toEqual([["="], [], []]);
  });

  it.each(["", "\n  a $b\n", "PYTHONPATH=.\n  PY\nrm a\n", "\\documentclass{a}\n"])(
    "keeps the heredoc %j as it is written",
    async (body) => {
      expect(await splitScript(`python - <<PY\n${body}PY\nls`)).toMatchObject([
        { words: ["python", "-"], redirects: [{ heredoc: { body, line: 2 } }] },
        { words: ["ls"] },
      ]);
    },
  );

  it.each([
    ["cat <<A <<B\nrm a\nA\nit's\nB", ["cat"], ["rm a\n", "it's\n"]],
    ["cat <<A >a && cat <<-'B' >b\nrm a\nA\n\trm b\n\tB", ["cat", "cat"], ["rm a\n", "rm b\n"]],
    ["cat <<A >a; cat <<B >b\nrm a\nA\nrm b\nB", ["cat", "cat"], ["rm a\n", "rm b\n"]],
    ["python - <<A; ls\nrm a\nA", ["python -", "ls"], ["rm a\n"]],
    ["cat <<A>a\nrm a\nA", ["cat"], ["rm a\n"]],
    ["# cat <<A; b\necho '<<A;'\ncat <<A\nb <<A;\nA", ["echo <<A;", "cat"], ["b <<A;\n"]],
    ['rm -r !(a|+(b)) c @("d")', ['rm -r !(a|+(b)) c @("d")'], []],
    ["rm `a``b` `c d` e", ["a", "b", "c d", "rm $() e"], []],
  ])("reads %j, and what follows it", async (text, commands, bodies) => {
    const found = await splitScript(`${text}\nrm z\n`);
    expect(found.map(({ words }) => words.join(" "))).toEqual([...commands, "rm z"]);
    expect(found.flatMap(({ redirects }) => redirects.flatMap(({ heredoc }) => heredoc?.body ?? []))).toEqual(
      bodies,
    );
    expect(found.at(-1).line).toBe(text.split("\n").length + 1);
  });

  it("reads a long pipeline that ends in a syntax error", async () => {
    expect(await wordsOf("a | ".repeat(15_000))).toHaveLength(15_000);
  });

  it("reads to the end of a long chain of commands", async () => {
    expect((await wordsOf(`${"a && ".repeat(15_000)}b`)).at(-1)).toEqual(["b"]);
  });
});
