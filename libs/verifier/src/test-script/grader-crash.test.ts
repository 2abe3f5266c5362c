import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, program } from "#test/needs";
import { graderCrash } from "./grader-crash.js";

/** What the command prints, as if its folder were the sandbox's root. */
function logOf(command, files) {
  const cwd = tempFolder(files);
  const { stdout } = spawnSync("sh", ["-c", `PYTHONPATH=${cwd}/app ${command.replace("/", `${cwd}/`)} 2>&1`]);
  return stdout.toString().replaceAll(cwd, "");
}

const TASK = { instruction: "Write /app/calc.py, and install /app/left-pad.", hasSolution: true };

describeWith([program("python3")], "a grader's crash", () => {
  const python = (code, app = {}) => logOf("python3 /tests/judge.py", { "tests/judge.py": code, ...app });

  it.each([
    ["a library that it lacks", () => python("import no_such_sdk"), /No module named 'no_such_sdk'/],
    ["its own syntax", () => python("def ("), /^SyntaxError/],
    ["its own misspelt name", () => python("prnt(1)"), /^NameError/],
    ["a fixture that it lacks", () => python("open('/tests/no-such.csv')"), /^FileNotFoundError/],
    ["its own absence", () => logOf("python3 /tests/judge.py", {}), /can't open file/],
    ["a package of Node's", () => logOf("node /tests/j.cjs", { "tests/j.cjs": "require('chai9')" }), /chai9/],
    ["the same by import", () => logOf("node /tests/j.mjs", { "tests/j.mjs": "import 'chai9'" }), /chai9/],
    ["its shell's syntax", () => logOf("bash /tests/j.sh", { "tests/j.sh": "if then" }), /syntax error/],
  ])("is seen in %s", (_name, log, cause) => {
    expect(graderCrash(log(), TASK)).toMatch(cause);
  });

  it.each([
    ["a failed assertion", () => python("assert 1 == 2")],
    ["a missing answer", () => python("open('/app/answer.txt')")],
    ["a missing key", () => python("{}['row_count']")],
    ["the module that the agent was to write", () => python("import calc")],
    ["an import of the agent's", () => python("import calc", { "app/calc.py": "import no_such_sdk" })],
    ["the agent's syntax", () => python("import calc", { "app/calc.py": "def (" })],
    [
      "what the agent was to install",
      () => logOf("node /tests/j.cjs", { "tests/j.cjs": "require('left-pad')" }),
    ],
  ])("is not seen in %s", (_name, log) => {
    expect(log()).toMatch(/Error/);
    expect(graderCrash(log(), TASK)).toBeNull();
  });
});

it("is seen while pytest collects, unless the import is the agent's", () => {
  const log = (frames) => `____ ERROR collecting test_outputs.py ____
ImportError while importing test module '/tests/test_outputs.py'.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
../tests/test_outputs.py:3: in <module>
${frames}E   ModuleNotFoundError: No module named 'pandas'
!!!! Interrupted: 1 error during collection !!!!`;
  expect(graderCrash(log(""), TASK)).toMatch(/pandas/);
  expect(graderCrash(log(""), { instruction: "Use pandas.", hasSolution: true })).toMatch(/pandas/);
  expect(graderCrash(log(""), { instruction: "Use pandas.", hasSolution: false })).toBeNull();
  const noOracle = { instruction: "Follow SPEC.md.", hasSolution: false };
  expect(graderCrash(log(""), noOracle)).toMatch(/pandas/);
  expect(graderCrash(log("").replace("pandas", "sol"), noOracle)).toBeNull();
  expect(graderCrash(log("calc.py:1: in <module>\n"), TASK)).toBeNull();
});
