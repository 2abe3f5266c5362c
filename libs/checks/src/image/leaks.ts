import { posix } from "node:path";
import type { TaskReading } from "@benchgate/task";
import {
  filesIn,
  instructionOf,
  isCode,
  isTest,
  narrowerTo,
  solutionNamesOf,
  textOf,
  sameFilesOf,
  type SameFiles,
} from "../files.js";
import { DOCKERFILE } from "../dockerfile.js";
import type { Classified } from "../problems.js";
import { oncePerTask } from "../once.js";
import { operandsOf } from "../shell/commands.js";
import { solveCommandsOf } from "../shell/scripts.js";
import { mapSteps, pastOf, stepFolderOf, wholeOf, withinStep } from "../steps.js";
import { pathFrom } from "../text.js";
import { buildOf } from "./build.js";
import { placerOf, type Place } from "./places.js";

export type LeakKind = "tests" | "solution" | "answers" | "possible";

const ANSWER = /(^|[^a-z])(expected|answers?|golden|ground.?truth|solutions?|oracle)([^a-z]|$)/i;
const MAYBE_ANSWER = /(^|[^a-z])(ref|reference|truth|gold|labels|results?|outputs?)([^a-z]|$)/i;
const EXAMPLE = /(^|[^a-z])(examples?|samples?|templates?|starter|stubs?|skeleton)([^a-z]|$)/i;
const GRADING_NAME = /\/(solve\.(sh|py)|tests\/test\.sh|test_outputs\.py)$/;
const SHOWS_TESTS =
  /\b(failing|existing|provided|visible|included|run the)( \w+)? tests?\b|\btests?\b[^.\n]{0,40}\b(pass|fail)|\b(pytest|(npm|make|cargo|go) test)\b/i;
const SHUTS_OUT = /^0?[0-7][0-7]?0$|^[ug]?o-r|^[ug]?o=$/;
const MAX_TRACED = 200;
/** Each file costs a pass over the Dockerfile, so a huge one is followed for fewer. */
const MAX_TRACED_LENGTH = 4_000_000;
/** Shorter files are alike by chance. */
const MIN_DISTINCTIVE_LENGTH = 16;

/** A file that the agent gets. */
interface Shipped {
  file: string;
  text: string;
  place: Place;
  groups: SameFiles;
  /** The instruction names the file. */
  isNamed: boolean;
  /** The instruction names a folder that holds it, other than the working folder. */
  isInNamedFolder: boolean;
}

interface Verdict {
  kind: LeakKind;
  /** Completes "FILE is …". */
  what: string;
}

const hasAnswerName = (file: string): boolean => ANSWER.test(posix.basename(file));

async function testsVerdict(reading: TaskReading, shipped: Shipped): Promise<Verdict | null> {
  const { file, text, groups } = shipped;
  const entry = groups.tests.find((each) => withinStep(each) === "tests/test.sh");
  const twin = entry ?? groups.tests.find(isTest);
  const writesReward = isCode(file) && text.includes("/logs/verifier/reward");
  if (entry || (writesReward && groups.tests.length > 0)) {
    return { kind: "tests", what: `a copy of ${twin ?? groups.tests[0] ?? ""}` };
  }
  if (!twin || shipped.isNamed || shipped.isInNamedFolder) return null;
  // Tests also restore a project's own test files, beside those that they add.
  const isDoubtful = (await hasHiddenTests(reading)) || (await showsTests(reading));
  return { kind: isDoubtful ? "possible" : "tests", what: `a copy of ${twin}` };
}

const hasHiddenTests = oncePerTask(async (reading) => {
  const copies = (await sameFilesOf(reading)).filter(({ environment }) => environment.length > 0);
  const seen = new Set(copies.flatMap(({ tests }) => tests));
  return (await filesIn(reading, "tests")).some((file) => isTest(file) && !seen.has(file));
});

const showsTests = oncePerTask(async (reading) => SHOWS_TESTS.test((await instructionOf(reading)).text));

async function solutionVerdict(reading: TaskReading, shipped: Shipped): Promise<Verdict | null> {
  const { place, groups, isNamed, text } = shipped;
  const entry = groups.solution.find((each) => withinStep(each) === "solution/solve.sh");
  if (entry) {
    // A solve.sh of one line may well equal a script that the task provides.
    return { kind: isNamed ? "possible" : "solution", what: `a copy of ${entry}` };
  }
  const [twin] = groups.solution;
  if (!twin || isNamed || text.trim().length < MIN_DISTINCTIVE_LENGTH) return null;
  const name = posix.basename(twin);
  const what = `a copy of ${twin}`;
  const { workdir } = await buildOf(reading);
  const uses = (await solveCommandsOf(reading)).filter(({ words, redirects }) =>
    [...words, ...redirects.map(({ target }) => target)].some((word) => word.endsWith(`/${name}`)),
  );
  const targets = uses
    .filter((use) => ["cp", "mv", "install"].includes(use.name))
    .map(({ args }) => pathFrom(workdir, operandsOf(args).at(-1) ?? ""));
  const isStarter = targets.some((target) => [target, posix.join(target, name)].includes(place.path));
  if (isStarter) return null;
  const isProgram = isCode(twin) || /\.(patch|diff)$/.test(twin);
  if (!isProgram) return null;
  const isOwn = /^(solve|solution|oracle)\b|\.(patch|diff)$/.test(name);
  if (uses.length === 0) return isOwn ? { kind: "possible", what } : null;
  const isRenamed = targets.length > 0 && posix.basename(place.path) !== name;
  const isSure = isOwn || isRenamed || (targets.length > 0 && !shipped.isInNamedFolder);
  return { kind: isSure && !EXAMPLE.test(place.path) ? "solution" : "possible", what };
}

async function answersVerdict(reading: TaskReading, shipped: Shipped): Promise<Verdict | null> {
  const { text, place, groups, isNamed, isInNamedFolder } = shipped;
  const file = withinStep(shipped.file);
  const others = [...groups.tests, ...groups.solution];
  if (isCode(file) || others.length === 0) return null;
  const twin = others.find(hasAnswerName);
  const what = `a copy of ${twin ?? others[0] ?? ""}`;
  const isExample = EXAMPLE.test(place.path) || EXAMPLE.test(file);
  // expected_config.yaml beside config.yaml is how tests see that a file was left alone.
  const isKeptAsIs = twin?.includes(posix.parse(file).name);
  if (isNamed) return twin && !isKeptAsIs && !isExample ? { kind: "possible", what } : null;
  if (hasAnswerName(file)) {
    const isAnnounced =
      isInNamedFolder && /example|sample|expected/i.test((await instructionOf(reading)).text);
    const isFixture = /\/(tests?|testdata|fixtures?)\//.test(file) && (await showsTests(reading));
    return { kind: isExample || isAnnounced || isFixture ? "possible" : "answers", what };
  }
  const { workdir } = await buildOf(reading);
  const isInput = isInNamedFolder || namesFile(await solutionNamesOf(wholeOf(reading)), place.path, workdir);
  if (isInput || (text !== "" && text.trim().length < MIN_DISTINCTIVE_LENGTH)) return null;
  if (twin) return { kind: isExample || isKeptAsIs ? "possible" : "answers", what };
  const isSuspect = others
    .map(withinStep)
    .some((other) => ANSWER.test(other.replace(/^solution/, "")) || MAYBE_ANSWER.test(other));
  return isSuspect ? { kind: "possible", what } : null;
}

function nameVerdict(shipped: Shipped): Verdict | null {
  const { place, groups, isNamed, isInNamedFolder } = shipped;
  const file = withinStep(shipped.file);
  if (isNamed || EXAMPLE.test(file)) return null;
  if (GRADING_NAME.test(file) || (place.isExplicit && isTest(file) && !isInNamedFolder)) {
    return { kind: "possible", what: "named like a test or a solution" };
  }
  const isAnswer =
    hasAnswerName(file) && !isCode(file) && !/\/(tests?|testdata|fixtures?|docs?)\//.test(file);
  return isAnswer && groups.tests.length === 0
    ? { kind: "possible", what: "named like an answer key" }
    : null;
}

async function shippedFiles(reading: TaskReading): Promise<Shipped[]> {
  const twinsByFile = new Map(
    (await sameFilesOf(reading)).flatMap((groups) =>
      groups.environment.map((file) => [file, groups] as const),
    ),
  );
  const isSuspect = (file: string): boolean => hasAnswerName(file) || GRADING_NAME.test(file) || isTest(file);
  const rank = (file: string): number => Number(isSuspect(file)) + 2 * Number(twinsByFile.has(file));
  const ranked = (await filesIn(reading, "environment")).filter(rank).sort((a, b) => rank(b) - rank(a));
  const shipped: Shipped[] = [];
  const length = (await textOf(reading, DOCKERFILE)).length + 1;
  for (const file of ranked.slice(0, Math.min(MAX_TRACED, MAX_TRACED_LENGTH / length))) {
    const place = (await placerOf(reading))(file);
    if (!place) continue;
    const text = await textOf(reading, file);
    if (text !== "" && !/[\p{L}\p{N}]/u.test(text)) continue;
    const groups = twinsByFile.get(file) ?? { environment: [], solution: [], tests: [] };
    if (text === "" && !twinsByFile.has(file)) continue;
    shipped.push({ file, text, place, groups, ...(await namingOf(reading, place.path)) });
  }
  return shipped;
}

async function namingOf(
  reading: TaskReading,
  path: string,
): Promise<Pick<Shipped, "isNamed" | "isInNamedFolder">> {
  const { names } = await instructionOf(reading);
  const { workdir } = await buildOf(reading);

  let isInNamedFolder = false;
  for (let up = posix.dirname(path); up !== "/" && up !== workdir; up = posix.dirname(up)) {
    isInNamedFolder ||= [up, `${up}/`, `${posix.relative(workdir, up)}/`].some((each) => names.has(each));
  }
  return { isNamed: namesFile(names, path, workdir), isInNamedFolder };
}

/** An output in another folder that has the same last name does not name it. */
function namesFile(names: ReadonlyMap<string, unknown>, path: string, workdir: string): boolean {
  const name = posix.basename(path);
  if (!names.has(name)) return false;
  const paths = [...names.keys()].filter(
    (each) => each.endsWith(`/${name}`) && !each.startsWith("/solution/"),
  );
  return paths.length === 0 || paths.some((each) => path.endsWith(each) || pathFrom(workdir, each) === path);
}

/** The agent is not root, and the build takes the right to read something from other users. */
async function mayBeLocked(reading: TaskReading): Promise<boolean> {
  const { steps } = await buildOf(reading);
  const locks = steps.some(
    (step) =>
      step.kind === "run" &&
      step.command.name === "chmod" &&
      step.command.args.some((arg) => SHUTS_OUT.test(arg)),
  );
  const users = await mapSteps(reading, ({ task }) => task?.agent.user ?? "root");
  return locks && !users.some((user) => ["root", "0"].includes(user));
}

/** The gravest over the steps in which the agent has the file. */
async function verdictOf(reading: TaskReading, shipped: Shipped): Promise<Verdict | null> {
  const verdicts = await mapSteps(reading, async (step) => {
    const groups = (await narrowerTo(step))(shipped.groups);
    if (!groups.environment.includes(shipped.file)) return null;
    const own = { ...shipped, groups };
    return (await testsVerdict(step, own)) ?? (await solutionVerdict(step, own)) ?? answersVerdict(step, own);
  });
  const gravest = verdicts.find((each) => each && each.kind !== "possible") ?? verdicts.find(Boolean);
  // A step may hand over the tests and the answers of the steps before it.
  const isSpent = [...shipped.groups.tests, ...shipped.groups.solution].some(
    await pastOf(reading, shipped.file),
  );
  return gravest ?? (isSpent ? null : nameVerdict(shipped));
}

/** What the agent gets of the tests, the solution and the answers. */
export const leaksOf = oncePerTask(async (reading): Promise<Classified<LeakKind>[]> => {
  const leaks: Classified<LeakKind>[] = [];
  const isLocked = await mayBeLocked(reading);
  for (const shipped of await shippedFiles(reading)) {
    const verdict = await verdictOf(reading, shipped);
    if (!verdict) continue;
    const step = stepFolderOf(shipped.file);
    const kind = isLocked && !step ? "possible" : verdict.kind;
    const { file, line, path } = shipped.place;
    const message =
      `${shipped.file} is ${verdict.what}, and the agent gets it as ${path}. ` +
      (step
        ? `Remove it from ${step}/workdir/.`
        : "Remove it from environment/, or leave it out in .dockerignore.") +
      (kind === "possible" && !shipped.isNamed
        ? " If the agent is meant to have it, name it in instruction.md."
        : "");
    leaks.push({ kind, problem: { file, line, message } });
  }
  return leaks;
});
