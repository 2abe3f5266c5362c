import { posix } from "node:path";
import type { Module } from "./modules.js";
import { codeOf, type Statement } from "./tokenizer.js";

const FAILS =
  /^_?(assert|check|verify|validate|expect|compare)|^(raises|raise_for_status|warns|fail|exit|_exit|skip|xfail)$/i;
const ALWAYS_TRUE = /^(assert|assertTrue \() (True|1|""|not False)( ,| \)|$)/;
const EXISTS = /^(exists|lexists|is_file|isfile|is_dir|isdir|getsize|st_size)$/;
const LOOKS_FURTHER = /^(==|!=|in|open|read\w*|loads?|returncode|all|any)$/;

/** What a statement can fail on. */
export function claimOf(statement: Statement): "nothing" | "existence" | "more" {
  const code = codeOf(statement);
  const [first] = code;
  if (first === "def" || first === "import" || first === "from") return "nothing";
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

export interface Definition {
  file: string;
  line: number;
  name: string;
  /** Its first line too, and the functions within it. */
  body: Statement[];
}

/** Functions and methods. */
function definitionsIn({ file, statements }: Module): Definition[] {
  const definitions: Definition[] = [];
  let open: { indent: number; body: Statement[] } | null = null;
  for (const statement of statements) {
    const { indent, tokens } = statement;
    if (open && indent > open.indent) {
      open.body.push(statement);
      continue;
    }
    const [keyword, name] = tokens[0]?.text === "async" ? tokens.slice(1, 3) : tokens;
    open = keyword?.text === "def" && name ? { indent, body: [] } : null;
    if (!open || !name) continue;
    // Without the keyword and the name, a body on the same line reads as any other statement.
    open.body.push({ indent, tokens: tokens.slice(tokens.indexOf(name) + 1) });
    definitions.push({ file, line: name.line, name: name.text, body: open.body });
  }
  return definitions;
}

/** The test functions that assert nothing, themselves or through a helper or a fixture. */
export function idleTestsIn(modules: readonly Module[]): Definition[] {
  const definitions = modules.flatMap(definitionsIn);
  const users = new Map<string, Definition[]>();
  for (const definition of definitions) {
    for (const word of new Set(definition.body.flatMap(codeOf))) {
      const list = users.get(word) ?? [];
      list.push(definition);
      users.set(word, list);
    }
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
