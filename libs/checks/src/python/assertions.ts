import { posix } from "node:path";
import { getOrAdd } from "@benchgate/task";
import type { Module } from "./modules.js";
import type { Definition, Statement } from "./statements.js";

const FAILS =
  /^_?(assert|check|verify|validate|expect|compare)|^(raises|raise_for_status|warns|fail|exit|_exit|skip|xfail)$/i;
const ALWAYS_TRUE = /^(assert|assertTrue \() (True|1|""|not False)( ,| \)|$)/;
const EXISTS = /^(exists|lexists|is_file|isfile|is_dir|isdir|getsize|st_size)$/;
const LOOKS_FURTHER = /^(==|!=|in|open|read\w*|loads?|returncode|all|any)$/;

/** What a statement can fail on. */
export function claimOf({ code }: Statement): "nothing" | "existence" | "more" {
  if (code.includes("def") || code.includes("import")) return "nothing";
  const start = code.findIndex((word, index) => canFail(word, code[index + 1]));
  if (start < 0) return "nothing";
  if (ALWAYS_TRUE.test(code.slice(start, start + 8).join(" "))) return "nothing";
  const onlyExists = code.some((word) => EXISTS.test(word)) && !code.some((word) => LOOKS_FURTHER.test(word));
  return onlyExists ? "existence" : "more";
}

/** `check` is also how `subprocess.run` is told to fail. */
function canFail(word: string, next: string | undefined): boolean {
  return word === "assert" || word === "raise" || word === "check" || (next === "(" && FAILS.test(word));
}

type Located = Definition & { file: string };

/** The test functions that assert nothing, themselves or through a helper or a fixture. */
export function testsWithoutAssertionIn(modules: readonly Module[]): Located[] {
  const definitions = modules.flatMap(({ file, definitions }) =>
    definitions.map((each) => ({ ...each, file })),
  );
  const users = new Map<string, Located[]>();
  for (const definition of definitions) {
    const words = definition.body.flatMap(({ code }) => code);
    for (const word of new Set(words.slice(words.indexOf(definition.name) + 1)))
      getOrAdd(users, word, () => []).push(definition);
  }
  const asserting = new Set(
    definitions.filter(({ body }) => body.some((each) => claimOf(each) !== "nothing")),
  );
  for (const { name } of asserting) {
    for (const user of users.get(name) ?? []) asserting.add(user);
    users.delete(name);
  }
  return definitions.filter(
    (each) => !asserting.has(each) && each.name.startsWith("test") && isCollected(each.file),
  );
}

function isCollected(file: string): boolean {
  return /^test.*\.py$|_test\.py$/.test(posix.basename(file));
}
