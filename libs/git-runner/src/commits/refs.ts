import { usageError } from "@benchgate/task";
import { type Remote, SERVER, unreachable } from "../git/remote.js";
import type { Repository } from "../git/repository.js";
import type { Tip } from "../mirror/fetch.js";

export const FULL_SHA = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** The refs of a repository here or on a server. */
export interface Refs {
  /** The commit of the first name that has one. */
  find(names: readonly string[]): Promise<Tip | null>;
  branches(): Promise<string[]>;
}

export function localRefs({ git }: Repository): Refs {
  const resolve = (name: string): Promise<string | null> =>
    git.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", name]);
  return {
    async find(names) {
      for (const ref of names.filter((name) => /^[^^\0][^\0]*$/.test(name))) {
        const object = await resolve(ref);
        const sha = object && (await resolve(`${object}^{commit}`));
        if (sha) return { ref, sha };
      }
      return null;
    },
    branches: () => git.lines(["for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes"]),
  };
}

/** `typed` says that a server's URL came from the arguments, and not from a clone. */
export async function refsOf(remote: Remote, typed: boolean): Promise<Refs> {
  if (remote.kind === "repository") return localRefs(remote);
  const { ok, stdout, stderr } = await remote.git.attempt(["ls-remote", SERVER]);
  if (!ok && typed && /repository .*not found|does not appear to be a git repository/i.test(stderr)) {
    const message = `There is no repository at ${remote.label}. Check --repo, and your credentials if it is private.`;
    throw usageError("repository-missing", message);
  }
  if (!ok) throw unreachable(remote, stderr);

  // A tag's commit follows the tag, and so takes its place.
  const shas = new Map<string, string>();
  for (const [, sha = "", ref = ""] of stdout.matchAll(/^([0-9a-f]+)\t([^^\n]+)/gm)) shas.set(ref, sha);
  const tipOf = (name: string): Tip[] => {
    const forms = [name, `refs/${name}`, `refs/tags/${name}`, `refs/heads/${name}`];
    const ref = forms.find((full) => shas.has(full));
    if (ref !== undefined) return [{ ref, sha: shas.get(ref) ?? "" }];
    return FULL_SHA.test(name) ? [{ ref: name, sha: name }] : [];
  };
  return {
    find: (names) => Promise.resolve(names.flatMap(tipOf)[0] ?? null),
    branches: () =>
      Promise.resolve([...shas.keys()].flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? [])),
  };
}
