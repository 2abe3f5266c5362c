import { expect, it } from "vitest";
import { claimOf, testsWithoutAssertionIn } from "./assertions.js";
import { readPython } from "./statements.js";

const unasserting = async (text) =>
  testsWithoutAssertionIn([{ file: "test_a.py", ...(await readPython(text)) }]).map(({ line }) => line);

it("gives each statement and string its line, without comments", async () => {
  const { statements } = await readPython("# a\nf(\n  r'b', # c\n); g = 1", 10);
  expect(statements).toEqual([
    { line: 11, code: ["f", "(", '""', ",", ")"], strings: [{ text: "b", line: 12 }] },
    { line: 13, code: ["g", "=", "1"], strings: [] },
  ]);
});

it("reads a condition and what follows it on its line as one claim", async () => {
  const { statements } = await readPython("if not path.exists(): raise Missing");
  expect(statements.map(claimOf)).toEqual(["existence"]);
});

it("tells apart two methods of one name", async () => {
  const text = "class A:\n  @slow\n  def test_a(self): pass\nclass B:\n  def test_a(self): assert b";
  expect(await unasserting(text)).toEqual([3]);
});

it("says nothing of a function that it cannot parse", async () => {
  expect(await unasserting("def test_a():\n  x = $a $b\n\ndef test_b():\n  pass\n")).toEqual([4]);
});

it.each(["\r", "\r\n"])("reads lines that end in %j as it reads those that end in LF", async (end) => {
  const text = '# a\ndef test_a():\n  """b\n  c"""\n\ndef test_b():\n  assert d\n';
  expect(await readPython(text.replaceAll("\n", end))).toEqual(await readPython(text));
});

it("keeps a long string and the words around it whole", async () => {
  const text = "é😀".repeat(500);
  const { statements } = await readPython(`${"a".repeat(600)} = "${text}"`);
  expect(statements).toEqual([{ line: 1, code: ["a".repeat(600), "=", '""'], strings: [{ text, line: 1 }] }]);
});
