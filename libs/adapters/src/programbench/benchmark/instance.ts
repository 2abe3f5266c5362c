import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Problem } from "@benchgate/registry";
import {
  codeOf,
  exactText,
  ifExists,
  isBenchgateError,
  messageOf,
  parseJson,
  parseYaml,
  taskError,
  YamlFault,
  type Task,
} from "@benchgate/task";
import { z } from "zod";
import { DEFAULT_IMAGE } from "./options.js";

/** One suite of an instance. Its files are one blob. */
export interface Branch {
  name: string;
  ignored: boolean;
  /** The ignored tests are among these. */
  tests: readonly string[];
  ignoredTests: readonly string[];
}

export interface Instance {
  id: string;
  repository: string;
  commit: string;
  language: string;
  difficulty: string | null;
  /** A submission's files that have one of these SHA-256 hashes are deleted before it is compiled. */
  cleanHashes: readonly string[];
  /** In the order of tests.json, the ignored ones too. */
  branches: readonly Branch[];
}

/** A file's text, and what to call it in an error. */
export interface NamedText {
  path: string;
  text: string;
}

const MOST_MIB = 64;
const YAML_LIMITS = { depth: 32, values: 20_000 };

/** Ids and branch names become parts of paths and URLs. */
const plainName = z.string().regex(/^\w[\w.-]*$/, "use only letters, digits, dots, dashes and underscores");

const factsSchema = z.object({
  instance_id: plainName,
  repository: z.string(),
  commit: z.union([z.string(), z.number().transform(String)]),
  language: z.string(),
  difficulty: z.string().nullish(),
  eval_clean_hashes: z.array(z.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256 in hex")).nullish(),
});

/** An instance has up to 20,000 of these, and the schema for an array takes far longer. */
function listOf<T>(holds: (item: unknown) => boolean, what: string): z.ZodType<T[] | null | undefined> {
  return z.custom<T[]>((list) => Array.isArray(list) && list.every(holds), `expected ${what}`).nullish();
}

const isText = (value: unknown): boolean => typeof value === "string";

const testsSchema = z.object({
  branches: z
    .record(
      z.string().refine((key) => plainName.safeParse(key.trim()).success),
      z.object({
        // Upstream would take the text "false" for true.
        ignored: z
          .unknown()
          .refine(
            (value) => !/^\s*(false|no|0)\s*$/i.test(typeof value === "string" ? value : ""),
            "write false without quotes",
          )
          .optional(),
        tests: listOf<string>(isText, "a list of names"),
        ignored_tests: listOf<{ name: string }>(
          (entry) => isText((entry as { name?: unknown } | null)?.name),
          "a list of entries with a name",
        ),
      }),
    )
    .nullish(),
});

export function imageOf(id: string, { org, tag } = DEFAULT_IMAGE): string {
  return `${org}/${id.replaceAll("__", "_1776_")}:${tag}`;
}

/** Fixtures stay out of the benchmark's figures. */
export function isFixture(id: string): boolean {
  return id.startsWith("testorg__");
}

export function activeBranches({ branches }: Instance): Branch[] {
  return branches.filter(({ ignored }) => !ignored);
}

export async function parseInstance(
  id: string,
  taskYaml: NamedText,
  testsJson: NamedText,
): Promise<Instance> {
  // A commit such as 0123456 or 1234e56 looks like a number.
  const written = await parseYaml(taskYaml.text, YAML_LIMITS, { numbersAsText: true }).catch(
    (error: unknown) => {
      throw unreadable(taskYaml.path, error);
    },
  );
  const facts = checked(taskYaml.path, factsSchema, () => ({ ...(written as object), instance_id: id }));
  return instanceOf(facts, testsJson);
}

/** Reads an instance's folder as upstream ships it. */
export async function readInstance(dir: string, id: string): Promise<Instance> {
  return parseInstance(id, await readText(join(dir, "task.yaml")), await readText(join(dir, "tests.json")));
}

export async function readInstanceOfTask(task: Pick<Task, "dir" | "metadata">): Promise<Instance> {
  const table = `[metadata.programbench] in ${join(task.dir, "task.toml")}`;
  const facts = checked(table, factsSchema, () => task.metadata.programbench);
  return instanceOf(facts, await readText(join(task.dir, "tests", "tests.json")));
}

/** What would end every trial of a converted task as an error. */
export async function problemsOfTask(task: Pick<Task, "dir" | "metadata">): Promise<Problem[]> {
  const file = factsSchema.safeParse(task.metadata.programbench).success ? "tests/tests.json" : "task.toml";
  try {
    if (activeBranches(await readInstanceOfTask(task)).length > 0) return [];
    return [{ file, message: `${file} leaves no test to count. List a branch that is not ignored.` }];
  } catch (error) {
    if (!isBenchgateError(error)) throw error;
    return [{ file, message: error.message.replace(join(task.dir, "/"), "") }];
  }
}

/** The table `[metadata.programbench]`. */
export function metadataOf(instance: Instance): z.infer<typeof factsSchema> {
  const { id, repository, commit, language, difficulty, cleanHashes } = instance;
  return {
    instance_id: id,
    repository,
    commit,
    language,
    ...(difficulty !== null && { difficulty }),
    eval_clean_hashes: [...cleanHashes],
  };
}

function instanceOf(facts: z.infer<typeof factsSchema>, { path, text }: NamedText): Instance {
  const { branches } = checked(path, testsSchema, () => parseInOrder(text));
  return {
    id: facts.instance_id,
    repository: facts.repository,
    commit: facts.commit,
    language: facts.language,
    difficulty: facts.difficulty ?? null,
    cleanHashes: facts.eval_clean_hashes ?? [],
    branches: Object.entries(branches ?? {}).map(([key, branch]) => ({
      name: key.trim(),
      ignored: Boolean(branch.ignored),
      tests: branch.tests ?? [],
      ignoredTests: (branch.ignored_tests ?? []).map(({ name }) => name),
    })),
  };
}

/** An object puts keys that are small numbers first. A space before such a key keeps it in its place. */
function parseInOrder(text: string): unknown {
  const parsed = parseJson(text) as { branches?: object | null } | null;
  const moves = Object.keys(parsed?.branches ?? {}).some((key) => /^\d{1,10}$/.test(key));
  return moves ? JSON.parse(text.replace(/(?<!\\)"(\d+"\s*:)/g, '" $1')) : parsed;
}

export async function readText(path: string): Promise<NamedText & { bytes: Uint8Array }> {
  // A blocking read takes a fraction of the time that parsing will. Signals and timers get a turn before it.
  const bytes = await ifExists(setImmediate(path).then((file) => readFileSync(file))).catch(
    (error: unknown) => {
      throw codeOf(error) === "EISDIR" ? badInstance(path, "it is a folder") : error;
    },
  );
  if (bytes === null) throw badInstance(path, "it is missing");
  return { path, bytes, text: checked(path, z.string(), () => exactText(bytes, MOST_MIB)) };
}

function checked<T>(path: string, schema: z.ZodType<T>, parse: () => unknown): T {
  try {
    return schema.parse(parse());
  } catch (error) {
    throw unreadable(path, error);
  }
}

function unreadable(path: string, error: unknown): Error {
  if (error instanceof YamlFault) return badInstance(`${path}:${error.line}`, error.message.slice(0, -1));
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  return badInstance(path, issue ? [...issue.path.map(String), issue.message].join(": ") : messageOf(error));
}

function badInstance(path: string, why: string): Error {
  const fix = "Mend it, or convert again from a sound copy of ProgramBench.";
  return taskError("bad-instance", `Cannot read ${path}: ${why}. ${fix}`);
}
