import { posix } from "node:path";
import { gitBlobId, type TaskReading } from "@benchgate/task";
import { filesIn, instructionOf, isTest, readSources, solutionNamesOf, sameFilesOf } from "../files.js";
import { brief, type Classified } from "../problems.js";
import { oncePerTask } from "../once.js";
import type { Command } from "../shell/commands.js";
import { solveCommandsOf } from "../shell/scripts.js";
import { pastOf } from "../steps.js";
import { isWithin } from "../text.js";
import { buildOf } from "./build.js";
import { firstHeld } from "./git-store.js";
import { gitWords, repositoriesOf, type Repository } from "./repositories.js";

const ABOUT_HISTORY =
  /\b(branch(es)?|commits?|history|reflog|stash(ed)?|rebase|bisect|cherry-pick|merge|revert)\b/i;
const FIX =
  "Ship only the files, and make one new commit of them if the task needs git; or remove the other refs, expire the reflog and run git gc --prune=now.";
const MIN_DISTINCTIVE_LENGTH = 16;
const MAX_IDS = 500;

function takesFromHistory(command: Command): boolean {
  const [action = "", revision] = gitWords(command);

  if (action === "show") return revision?.includes(":") === true && !revision.startsWith("HEAD:");
  if (action === "restore") return command.args.some((arg) => arg.startsWith("--source"));
  const names =
    revision !== undefined &&
    !["HEAD", "main", "master"].includes(revision) &&
    command.args[1] !== "--" &&
    !/\.\w*$/.test(revision);
  return ["cherry-pick", "merge", "checkout", "reset"].includes(action) && names;
}

/** Git's ids for what the oracle writes and for the hidden tests, with where each comes from. */
async function hiddenBlobsOf(reading: TaskReading, store: string): Promise<Map<string, string>> {
  const hasWorkTree = store.endsWith("/.git");
  const isPast = await pastOf(reading, store);
  const visible = (await sameFilesOf(reading)).filter(({ environment }) => environment.length > 0);
  const starter = new Set(visible.flatMap(({ solution, tests }) => [...solution, ...tests]));
  const names = await solutionNamesOf(reading);
  // Without a work tree there is no telling the project's own files from hidden ones.
  const isHidden = (file: string): boolean =>
    !starter.has(file) && (hasWorkTree || names.has(posix.basename(file)));
  const tests = hasWorkTree ? (await filesIn(reading, "tests")).filter(isTest) : [];
  const files = [...(await filesIn(reading, "solution")), ...tests];
  const written = (await solveCommandsOf(reading)).flatMap(({ file, redirects }) =>
    redirects.flatMap(({ heredoc }) => (heredoc ? [{ file, text: heredoc.body }] : [])),
  );
  const blobs = new Map<string, string>();
  for (const { file, text } of [...(await readSources(reading, files.filter(isHidden))), ...written]) {
    if (isPast(file)) continue;
    if (text.trim().length >= MIN_DISTINCTIVE_LENGTH) blobs.set(gitBlobId(Buffer.from(text)), file);
    for (const [, id = ""] of text.matchAll(/^index [0-9a-f]{7,40}\.\.(?!0{7}|e69de29)([0-9a-f]{7,40})\b/gm))
      blobs.set(id, file);
  }
  return blobs;
}

async function isWorkedOn(reading: TaskReading, { path }: Repository): Promise<boolean> {
  const names = [...(await solutionNamesOf(reading)).keys(), ...(await instructionOf(reading)).names.keys()];
  return isWithin((await buildOf(reading)).workdir, path) || names.some((name) => isWithin(name, path));
}

/** Why the repository is known to hold the fix, if it is. */
async function proofOf(reading: TaskReading, repository: Repository): Promise<string | null> {
  const commands = await solveCommandsOf(reading);
  if (repository.store) {
    const blobs = await hiddenBlobsOf(reading, repository.store);
    const id = await firstHeld(reading, repository.store, [...blobs.keys()].slice(0, MAX_IDS));
    if (id) return `its objects hold what ${blobs.get(id) ?? ""} has`;
  }
  if (!repository.extra || !(await isWorkedOn(reading, repository))) return null;
  const taking = commands.find(takesFromHistory);
  if (taking && !ABOUT_HISTORY.test((await instructionOf(reading)).text)) {
    return `${taking.file}:${taking.line} takes the fix from it`;
  }
  const patches = commands.some(
    (each) => each.name === "patch" || ["apply", "am"].includes(gitWords(each)[0] ?? ""),
  );
  return repository.isRewoundClone && patches
    ? "it is a whole clone, set back to before the oracle's patch"
    : null;
}

/** Repositories in the image whose history holds the fix, or may. */
export const historyOf = oncePerTask(async (reading): Promise<Classified<"sure" | "possible">[]> => {
  const repositories = await repositoriesOf(reading);
  if (repositories.length === 0) return [];
  const isAboutHistory = ABOUT_HISTORY.test((await instructionOf(reading)).text);
  const usesHistory = (await solveCommandsOf(reading)).some(
    (each) =>
      takesFromHistory(each) ||
      /^(log|reflog|fsck|rebase|bisect|revert|stash|filter-.*)$/.test(gitWords(each)[0] ?? ""),
  );
  // Then digging in the history is the task.
  if (isAboutHistory && usesHistory) return [];
  const found: Classified<"sure" | "possible">[] = [];
  for (const repository of repositories) {
    const { file, line, path, extra } = repository;
    const proof = await proofOf(reading, repository);
    const subject = `The agent gets the git repository ${brief(path)}`;
    if (proof) {
      const message = `${subject} with its history, and ${proof}. ${FIX}`;
      found.push({ kind: "sure", problem: { file, line, message } });
    } else if (extra && (await isWorkedOn(reading, repository))) {
      const message = `${subject} with ${extra}, which may hold the fix. ${FIX}`;
      found.push({ kind: "possible", problem: { file, line, message } });
    }
  }
  return found;
});
