import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "#test/files";
import { makeUpstream, Repository } from "#test/git";
import { createLocks, GitRunner } from "../src/index.js";

export const layout = { tasksDir: "tasks", images: {} };

/** A small task whose files are like no other's. */
export function task(path: string, from = "debian") {
  return {
    [`${path}/task.toml`]: `# ${JSON.stringify(path)}\n`,
    [`${path}/instruction.md`]: `Solve ${path}.\n`,
    [`${path}/environment/Dockerfile`]: `FROM ${from}\n# ${JSON.stringify(path)}\n`,
  };
}

/** Tasks a and b. Pull request 1 changes a, and main has since changed b. */
export function benchmark() {
  const upstream = makeUpstream({ ...task("tasks/a"), ...task("tasks/b") });
  const head = upstream.openPullRequest(1, { "tasks/a/instruction.md": "New.\n" });
  const base = upstream.commit({ "tasks/b/instruction.md": "Moved on.\n" });
  return { upstream, head, base };
}

export function open(repo, { home = tempFolder(), env = {}, ...request } = {}) {
  return new GitRunner({ home, env: { ...process.env, ...env }, locks: createLocks() }).open({
    repo: repo.path ?? repo,
    target: { pr: 1 },
    base: null,
    remote: null,
    lockTimeoutSec: 100,
    signal: new AbortController().signal,
    onNotice: () => {},
    ...request,
  });
}

/** Opens a pull request that makes `change` to a repository of `files`. */
export function pullRequest(files, change) {
  const upstream = makeUpstream({ "README.md": "", ...files });
  upstream.openPullRequest(1, change);
  return open(upstream);
}

export async function changedPaths(change, images = {}) {
  return (await (await change).changedTasks({ ...layout, images })).tasks.map(({ path }) => path);
}

export async function exported(change, path, images = {}) {
  const root = join(tempFolder(), "export");
  const findings = await (await change).exportTask(path, { ...layout, images }, root);
  return { root, findings, files: filesIn(root) };
}

/** Contents by path. A link is `-> TARGET`, and is not followed. */
export function filesIn(root: string, folder = "") {
  const files = {};
  for (const path of readdirSync(join(root, folder)).map((name) => join(folder, name))) {
    const stats = lstatSync(join(root, path));
    if (stats.isDirectory()) Object.assign(files, filesIn(root, path));
    else if (stats.isSymbolicLink()) files[path] = `-> ${readlinkSync(join(root, path))}`;
    else files[path] = readFileSync(join(root, path), "utf8");
  }
  return files;
}

export function mirrorIn(home: string) {
  return new Repository(join(home, "mirrors", readdirSync(join(home, "mirrors"))[0]));
}

/** Takes one file's blob out of a bare repository, as in a copy that left out large files. */
export function dropBlob(repository, revision: string) {
  const oid = repository.git("rev-parse", revision);
  const all = repository.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)");
  const kept = tempFolder();
  const name = repository.pipe(`${all}\n`.replace(`${oid}\n`, ""), "pack-objects", join(kept, "pack"));
  for (const folder of readdirSync(join(repository.path, "objects"))) {
    rmSync(join(repository.path, "objects", folder), { recursive: true });
  }
  repository.pipe(readFileSync(join(kept, `pack-${name}.pack`)), "index-pack", "--stdin");
}
