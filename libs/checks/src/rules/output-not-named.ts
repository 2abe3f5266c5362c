import { posix } from "node:path";
import { defineCheck } from "@benchgate/registry";
import type { TaskReading } from "@benchgate/task";
import { filesIn, instructionOf, isCode, readSources, solutionNamesOf } from "../files.js";
import { buildOf } from "../image/build.js";
import { brief, checkOf } from "../problems.js";
import { testModulesOf } from "../python/modules.js";
import { oncePerTask } from "../once.js";
import { testCommandsOf } from "../shell/scripts.js";
import { eachStep, stepFolderOf, wholeOf } from "../steps.js";
import { isWithin, namesIn } from "../text.js";

const FILE =
  /^[\w./${}()-]{1,200}\.(jsonl?|[ct]sv|txt|md|html|xml|ya?ml|toml|parquet|npy|npz|pkl|png|svg|jpe?g|pdf|xlsx|db|sqlite3?|log|out|dat|bin|zip|gz|tar|py|sh|js|c|sql)$/;
const WRITES = /^(write_text|write_bytes|to_csv|to_json|savefig|touch|tmp_path|tmpdir|print)$/;
const PLACEHOLDER = /<[^<>]*>|\{[^{}]*\}|\*|\$\w+|N{2,}|X{2,}|Y{4}[-_]?MM[-_]?DD/;
const MAX_PATTERNS = 50;

interface Use {
  path: string;
  file: string;
  line: number;
  /** The tests make this file, or only speak of it. */
  isOwn: boolean;
}

async function usesOf(reading: TaskReading): Promise<Use[]> {
  const shell = (await testCommandsOf(reading)).flatMap(({ file, line, name, words, redirects }) => [
    ...(name === "echo" ? [] : words).map((path, index) => {
      const isTarget = ["cp", "mv"].includes(name) && index === words.length - 1;
      const isOwn =
        isTarget || ["tee", "touch"].includes(name) || /^(-o|--output)$/.test(words[index - 1] ?? "");
      return { path, file, line, isOwn };
    }),
    ...redirects.map(({ operator, target }) => ({ path: target, file, line, isOwn: operator.includes(">") })),
  ]);
  const python = (await testModulesOf(reading)).flatMap(({ file, statements }) =>
    statements.flatMap(({ code, strings }) => {
      const isOwn =
        code.some((word) => WRITES.test(word)) || strings.some(({ text }) => /^[wa]b?$/.test(text));
      return strings.map(({ text, line }) => ({ path: text, file, line, isOwn }));
    }),
  );
  return [...shell, ...python].filter(
    ({ path }) => FILE.test(path) && /^\w[\w.-]*$/.test(posix.basename(path)),
  );
}

/** The names that the agent can learn from the image, and those of the tests' own files. */
async function otherNamesOf(reading: TaskReading): Promise<Set<string>> {
  const environment = await filesIn(reading, "environment");
  const readable = environment.filter((file) => isCode(file) || /(\.md|\.ya?ml|\.toml|file)$/.test(file));
  const mentioned = (await readSources(reading, readable)).flatMap(({ text }) => [...namesIn(text).keys()]);
  const files = [...environment, ...(await filesIn(reading, "tests"))];
  return new Set([...mentioned, ...files.map((file) => posix.basename(file))]);
}

/** Tells whether a name fits a pattern of the instruction, such as `day_<n>.csv`. */
function patternsIn(instruction: string): (name: string) => boolean {
  const patterns = instruction
    .split(/[\s`"'/(),]/)
    .filter((word) => word.length < 100)
    .map((word) =>
      word
        .replace(/^\*\*(.*)\*\*/, "$1")
        .replace(/[.:;]$/, "")
        .split(PLACEHOLDER),
    )
    .filter((parts) => parts.length > 1 && /\.\w+$/.test(parts.at(-1) ?? ""))
    .slice(0, MAX_PATTERNS);
  return (name) =>
    patterns.some((parts) => name.startsWith(parts[0] ?? "") && name.endsWith(parts.at(-1) ?? ""));
}

const instructionNamesOf = oncePerTask(async (reading) => {
  const { text, names } = await instructionOf(reading);
  const fitsPattern = patternsIn(text);
  return (name: string): boolean => names.has(name) || fitsPattern(name);
});

export const outputNotNamed = defineCheck({
  name: "output-not-named",
  description: "The tests read a file that the instruction never names",
  create: () =>
    checkOf(
      "warning",
      eachStep(async (reading) => {
        const { text, sources } = await instructionOf(reading);
        const all = await usesOf(reading);
        const own = new Set(all.filter(({ isOwn }) => isOwn).map(({ path }) => posix.basename(path)));
        const [isNamedSoFar, isEverNamed] = [
          await instructionNamesOf(reading),
          await instructionNamesOf(wholeOf(reading)),
        ];
        const unnamed = all.filter(({ path, file }) => {
          // Tests that the steps share may read a file in a later step only.
          const isNamed = stepFolderOf(file) ? isNamedSoFar : isEverNamed;
          const name = posix.basename(path);
          return !isNamed(name) && !own.has(name) && !/^\/(logs|tests)\//.test(path);
        });
        if (unnamed.length === 0 || text.trim() === "") return [];
        const known = await otherNamesOf(reading);
        const written = await solutionNamesOf(reading);
        const { workdir } = await buildOf(reading);
        const instruction = sources.at(-1)?.file ?? "instruction.md";
        return unnamed.flatMap(({ path, file, line }) => {
          const name = posix.basename(path);
          const isInWorkdir = isWithin(path, workdir === "/" ? "/app" : workdir);
          if (known.has(name) || !(written.has(name) || (isInWorkdir && !isCode(name)))) return [];
          known.add(name);
          const message = `The tests read ${brief(path)}, which ${instruction} never names, so an agent can only guess it. Give its path and format there.`;
          return [{ file, line, message }];
        });
      }),
    ),
});
