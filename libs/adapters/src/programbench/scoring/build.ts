import { SuiteStepFailure, type SuiteStep, type SuiteWorkspace } from "@benchgate/kit";
import { infrastructureError, tailOf, taskError } from "@benchgate/task";

export const WORKSPACE = "/workspace";
/** A submission can see this path, so it is upstream's. */
export const STASH = "/opt/programbench-stashed-executable-do-not-modify";
/** Later releases report each rerun as a test that passed. */
export const RERUN_PLUGIN = "pytest-rerunfailures==16.4";

/** The same commit for the same files, since a build may put its hash in the program. */
const SEED_GIT = `[ -d .git ] && exit
export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z
gold() { git -c init.defaultBranch=gold -c user.name=gold -c user.email=gold@local -c commit.gpgsign=false "$@"; }
gold init --quiet && gold add --all && gold commit --quiet --allow-empty --message gold`;

/** Builds the submission, moves its executable aside, and gives that file's hash. */
export async function compile(
  workspace: SuiteWorkspace,
  stage: () => Promise<void>,
  cleanHashes: readonly string[],
): Promise<string> {
  await prepare(workspace, { name: "wipe_workspace", script: "find . -mindepth 1 -delete", timeoutSec: 300 });
  await stage();
  if (cleanHashes.length > 0) await removeCopies(workspace, cleanHashes);
  await workspace.require({ name: "clear_stale_executable", script: "rm -f executable", timeoutSec: 20 });
  await seedGit(workspace);
  await workspace.require({
    name: "compile",
    script: "chmod +x compile.sh && ./compile.sh",
    timeoutSec: 900,
  });
  await workspace.require({ name: "copy_executable", script: `mv executable ${STASH}`, timeoutSec: 300 });
  return firstWord(
    await workspace.require({ name: "hash_executable", script: `sha256sum ${STASH}`, timeoutSec: 300 }),
  );
}

export function firstWord(output: string): string {
  return /\S+/.exec(output)?.[0] ?? "";
}

/** Whether pytest has the rerun plugin afterwards. Offline, that is so if the image came with it. */
export async function installRerunPlugin(
  workspace: SuiteWorkspace,
  { offline }: { offline: boolean },
): Promise<boolean> {
  const script = `pip3 install --quiet --disable-pip-version-check ${offline ? "--no-index " : ""}${RERUN_PLUGIN}`;
  return (await workspace.run({ name: "install_rerunfailures", script, timeoutSec: 120 })).exitCode === 0;
}

/** For a step that runs before the submission is there, and so cannot fail through its fault. */
async function prepare(workspace: SuiteWorkspace, step: SuiteStep): Promise<void> {
  const { exitCode, output } = await workspace.run(step);
  if (exitCode === 0) return;
  if (exitCode === null) {
    const message = `The step ${step.name} took over ${step.timeoutSec} s. Run again when the machine is less busy.`;
    throw infrastructureError("step-timeout", message);
  }
  throw unusableImage(step.name, output);
}

async function removeCopies(workspace: SuiteWorkspace, hashes: readonly string[]): Promise<void> {
  const name = "remove_hashed_files";
  const script = `find "$PWD" -type f -exec sha256sum {} + | sed -En 's/^(${hashes.join("|")})  //p' | xargs -I{} rm -fv {}`;
  const { exitCode } = await workspace.run({ name, script, timeoutSec: 20 });
  // A copy may be left. Upstream's container does not outlive a time-out, so its build fails here too.
  if (exitCode === null)
    throw new SuiteStepFailure(`${name}_failed`, "Hashing the submission took over 20 s.");
}

async function seedGit(workspace: SuiteWorkspace): Promise<void> {
  try {
    await workspace.require({ name: "seed_git", script: SEED_GIT, timeoutSec: 20 });
  } catch (error) {
    const lacksGit = error instanceof SuiteStepFailure && error.message.endsWith("git: command not found");
    throw lacksGit ? unusableImage("seed_git", error.message) : error;
  }
}

function unusableImage(step: string, output: string): Error {
  const fix = "The image needs bash, git and GNU's tools, and the verifier has to be root.";
  return taskError("image-unusable", `The step ${step} failed. ${fix}\n${tailOf(output)}`);
}
