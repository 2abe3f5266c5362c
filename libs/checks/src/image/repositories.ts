import { posix } from "node:path";
import type { TaskReading } from "@benchgate/task";
import { filesIn } from "../files.js";
import { listed } from "../problems.js";
import { operandsOf, valuesOf, type Command } from "../shell/commands.js";
import { isWithin, pathFrom } from "../text.js";
import { buildOf, type Run, type Step } from "./build.js";
import { otherRefsOfBundle, otherRefsOfStore, storesIn } from "./git-store.js";
import { placerOf, trace, type Place } from "./places.js";

/** A git repository that the agent gets. Its place's path is its work tree, where it has one. */
export interface Repository extends Place {
  /** What it holds beside the checked-out commit's past, if anything. */
  extra: string | null;
  /** It is a whole clone from a server, set back to an older commit. */
  isRewoundClone: boolean;
  /** Its folder in the task, if it is shipped as one. */
  store?: string;
}

const MAX_REPOSITORIES = 10;
const VALUED = "-C -c -b -B --branch --depth -o --origin -m --filter -j --jobs --initial-branch".split(" ");

/** The subcommand of a git command, and its operands. */
export function gitWords({ name, args }: Command): string[] {
  return name === "git" ? operandsOf(args, VALUED) : [];
}

function folderOf({ command, cwd }: Run): string {
  return pathFrom(cwd, valuesOf(command.args, ["-C"])[0] ?? ".");
}

function goesBack({ command }: Run): boolean {
  const [action, revision] = gitWords(command);
  if (action === "stash") return revision === undefined || revision === "push";
  const moves = action === "checkout" || action === "switch" || action === "reset";
  return moves && revision !== undefined && !["HEAD", "."].includes(revision) && !command.args.includes("--");
}

function withWorkTree(place: Place): Place {
  return { ...place, path: place.path.replace(/(\/\.git)?\/HEAD$/, "") || "/" };
}

async function shipped(reading: TaskReading, steps: Step[], runs: Run[]): Promise<Repository[]> {
  const placeOf = await placerOf(reading);
  const cloned = new Map(
    runs.flatMap((run) => {
      const [action, source = ""] = gitWords(run.command);
      return action === "clone" && !isShallow(run) ? [[posix.basename(source), run] as const] : [];
    }),
  );
  const stores = (await storesIn(reading)).slice(0, MAX_REPOSITORIES);
  const bundles = (await filesIn(reading, "environment")).filter((file) => file.endsWith(".bundle"));
  const found: Repository[] = [];
  for (const source of [...stores, ...bundles.slice(0, MAX_REPOSITORIES)]) {
    const isStore = stores.includes(source);
    const run = cloned.get(posix.basename(source));
    const clone = run && trace(steps, { run, path: `${madeFolder(run)}/.git/HEAD` });
    const place = clone ?? placeOf(isStore ? `${source}/HEAD` : source);
    if (!place || runs.some(prunes)) continue;
    const refs = await (isStore ? otherRefsOfStore : otherRefsOfBundle)(reading, source);
    const extra = refs.length > 0 ? `other refs (${listed(refs)})` : null;
    found.push({ ...withWorkTree(place), extra, isRewoundClone: false, ...(isStore && { store: source }) });
  }
  return found;
}

function madeFolder(run: Run): string {
  const [action, first, second] = gitWords(run.command);
  return pathFrom(
    folderOf(run),
    action === "init" ? (first ?? ".") : (second ?? posix.basename(first ?? "", ".git")),
  );
}

function isShallow({ command: { args } }: Run): boolean {
  return valuesOf(args, ["--depth", "--revision"]).length > 0;
}

function prunes({ command }: Run): boolean {
  const [action] = gitWords(command);
  return (
    action === "prune" || (action === "gc" && command.args.some((arg) => /^--prune=(now|all)$/.test(arg)))
  );
}

function built(steps: Step[], runs: Run[]): Repository[] {
  const makers = runs.filter(({ command }) => ["clone", "init"].includes(gitWords(command)[0] ?? ""));
  return makers.slice(0, MAX_REPOSITORIES).flatMap((run) => {
    const folder = madeFolder(run);
    const place = trace(steps, { run, path: `${folder}/.git/HEAD` });
    const later = runs.slice(runs.indexOf(run) + 1).filter((each) => isWithin(folderOf(each), folder));
    if (!place || isShallow(run) || later.some(prunes)) return [];
    const { args } = run.command;
    const [action, source = ""] = gitWords(run.command);
    const atTag = valuesOf(args, ["-b", "--branch"]).length > 0 && !args.includes("--single-branch");
    const commit = later.findIndex(({ command }) => gitWords(command)[0] === "commit");
    const isRewound =
      action === "clone"
        ? atTag ||
          later.some((each) => goesBack(each) && !/^(main|master)$/.test(gitWords(each.command)[1] ?? ""))
        : commit >= 0 && later.slice(commit).some(goesBack);
    const extra = isRewound ? "commits that come after the one checked out" : null;
    return [{ ...withWorkTree(place), extra, isRewoundClone: isRewound && /:\/\/|^git@/.test(source) }];
  });
}

export async function repositoriesOf(reading: TaskReading): Promise<Repository[]> {
  const { steps } = await buildOf(reading);
  const runs = steps.filter((step): step is Run => step.kind === "run" && step.command.name === "git");
  const byPath = new Map<string, Repository>();
  for (const each of [...built(steps, runs), ...(await shipped(reading, steps, runs))]) {
    byPath.set(each.path, { ...each, extra: each.extra ?? byPath.get(each.path)?.extra ?? null });
  }
  return [...byPath.values()];
}
