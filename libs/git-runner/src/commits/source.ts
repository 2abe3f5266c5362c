import { existsSync } from "node:fs";
import type { ChangeRequest } from "@benchgate/registry";
import { isBenchgateError, usageError } from "@benchgate/task";
import type { Git } from "../git/git.js";
import { type Remote, remoteAt, remoteOf, SERVER, withToken } from "../git/remote.js";
import { findRepository, remoteNamesOf, type Repository, settingOf } from "../git/repository.js";
import { isSameRepository, isUrl, redact } from "../git/url.js";

export interface Source {
  /** Where the head and the base are looked up. */
  holder: Remote;
  /** The user's clone, unless it is the holder, and its name for the holder if it has one. */
  clone?: { repository: Repository; remoteName?: string };
}

export async function findSource(
  git: Git,
  request: Pick<ChangeRequest, "repo" | "remote" | "target" | "upstream">,
): Promise<Source> {
  const { repo, remote, target, upstream } = request;
  if (repo.trim() === "") {
    const message = "--repo is empty. Give the path or URL of a git repository, or leave it out.";
    throw usageError("repository-missing", message);
  }
  const onServer = isUrl(repo) && !existsSync(repo);
  if (upstream) return findUpstream(git, upstream, onServer ? undefined : await findRepository(git, repo));
  if (onServer) {
    if (remote === null) return { holder: await remoteAt(git, repo) };
    throw usageError("remote-unknown", "A URL in --repo is itself the remote. Leave out --remote.");
  }

  const repository = await findRepository(git, repo);
  const names = remoteNamesOf(repository);
  const unknown = (problem: string): Error => {
    const fix = names.length > 0 ? `Give --remote one of: ${names.join(", ")}.` : "Leave out --remote.";
    return usageError("remote-unknown", `${repository.label} has no remote ${problem}. ${fix}`);
  };
  if (remote !== null && !names.includes(remote)) throw unknown(`"${remote}"`);
  if ("head" in target || names.length === 0 || (repository.bare && remote === null)) {
    return { holder: repository };
  }
  const remoteName = remote ?? ["upstream", "origin"].find((name) => names.includes(name));
  if (remoteName === undefined) throw unknown('"upstream" or "origin"');
  return { holder: await remoteOf(git, repository, remoteName), clone: { repository, remoteName } };
}

/** A remote of the clone comes first, because its credentials outlast a token. */
async function findUpstream(
  git: Git,
  { url, token }: NonNullable<ChangeRequest["upstream"]>,
  repository: Repository | undefined,
): Promise<Source> {
  if (url.trim() === "") throw usageError("repository-missing", "The upstream repository's URL is empty.");
  const own = repository && (await workingRemote(git, repository, url));
  if (own) return own;
  const named = await remoteAt(git, url, repository);
  // A URL that a setting has rewritten may name another host, which is not to see the token.
  const holder =
    token && named.kind === "server" && named.label === redact(url) ? withToken(named, token) : named;
  return { holder, clone: repository && { repository } };
}

async function workingRemote(git: Git, repository: Repository, url: string): Promise<Source | undefined> {
  for (const remoteName of remoteNamesOf(repository)) {
    if (!isSameRepository(settingOf(repository.settings, `remote.${remoteName}.url`) ?? "", url)) continue;
    const holder = await remoteOf(git, repository, remoteName);
    if (holder.kind === "repository" || (await holder.git.ask(["ls-remote", SERVER, "HEAD"])) !== null)
      return { holder, clone: { repository, remoteName } };
  }
  return undefined;
}

/** The repositories that may have objects which the holder lacks: the user's clone, and the remotes of a shallow or partial holder. */
export async function findSuppliers(git: Git, { holder, clone }: Source): Promise<Remote[]> {
  const suppliers: Remote[] = clone ? [clone.repository] : [];
  if (holder.kind === "server") return suppliers;
  for (const name of remoteNamesOf(holder)) {
    try {
      suppliers.push(await remoteOf(git, holder, name));
    } catch (error) {
      // A broken remote must not stop a gate that needs nothing from it.
      if (!isBenchgateError(error)) throw error;
    }
  }
  return suppliers;
}
