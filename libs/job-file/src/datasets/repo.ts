import { usageError } from "@benchgate/task";

export interface Repo {
  url: string;
  ref: string;
  /** From a web address that ends in `/tree/REF/FOLDER`. */
  folder?: string;
}

/** Reads a git URL, `host/org/name` or GitHub's `org/name`, each with `@REF` or `/tree/REF/FOLDER` if needed. */
export function parseRepo(given: string): Repo {
  // An @ before the path's first slash belongs to the login.
  const [, base = given.trim(), pinned] =
    /^((?:\w+:\/\/|(?!\w+:\/\/))[^/]*\/.*?)@([^@:]+)$/.exec(given.trim()) ?? [];
  const [, address = base, branch, folder] =
    /^((?!file:|\/).+?\/.+?)(?:\/-)?\/tree\/([^/]+)(?:\/(.+))?$/.exec(base) ?? [];
  if (pinned && branch)
    throw usageError("bad-config", `A data set's repo names two refs, ${branch} and ${pinned}. Keep one.`);
  const ref = pinned ?? branch ?? "HEAD";
  if (/^[^/]+:|^\//.test(address)) return { url: address, ref, folder };
  if (/^[\w-]+(\.[\w-]+)+\/./.test(address)) return { url: `https://${address}`, ref, folder };
  if (/^[\w-]+\/[\w.-]+$/.test(address))
    return { url: `https://github.com/${address.replace(/\.git$/, "")}.git`, ref, folder };
  throw usageError(
    "bad-config",
    `The repo ${given} is no git URL, and not GitHub's org/name. For a folder, use path alone.`,
  );
}
