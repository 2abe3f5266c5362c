import { homedir } from "node:os";
import { messageOf, nearMatches, usageError } from "@benchgate/task";
import { z } from "zod";

// Where a job's tasks come from, in Harbor's spellings.

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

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

const registrySchema = z.array(
  z.object({
    name: z.string(),
    version: z.string(),
    tasks: z.array(
      z.object({
        path: z.string().min(1),
        git_url: z.string().nullish(),
        git_commit_id: z.string().nullish(),
      }),
    ),
    metrics: z.array(z.object({ type: z.string().default("mean") })).default([]),
  }),
);
export type RegistryEntry = z.infer<typeof registrySchema>[number];

/** A data set of Harbor's `registry.json`. Without a version: `head`, or else the highest. */
export function findInRegistry(
  text: string,
  file: string,
  name: string,
  version?: string | null,
): RegistryEntry {
  const all = readRegistry(text, file);
  const named = all.filter((entry) => entry.name === name);
  if (named.length === 0) {
    const names = [...new Set(all.map((entry) => entry.name))];
    const [near] = nearMatches(name, names);
    throw usageError(
      "unknown-name",
      `${file} has no data set ${name}. ${near ? `Did you mean ${near}?` : `It has: ${names.slice(0, 20).join(", ") || "none"}.`}`,
    );
  }
  const found = version
    ? named.find((entry) => entry.version === version)
    : named.toSorted((a, b) => newerFirst(a.version, b.version))[0];
  if (found) return found;
  throw usageError(
    "unknown-name",
    `${file} has no version ${version ?? ""} of ${name}. It has: ${named.map((entry) => entry.version).join(", ")}.`,
  );
}

function newerFirst(a: string, b: string): number {
  const rank = (version: string): number =>
    version === "head" ? 2 : Number(/^v?\d+(\.\d+)*([-.]?(a|b|rc|dev)\d*)?$/.test(version));
  // A release follows its candidates.
  const key = (version: string): string => version.replace(/^v(?=\d)/, "").replace(/^[\d.]*\d$/, "$&z");
  const release = (version: string): string => /^[\d.]*\d/.exec(key(version))?.[0] ?? "";
  const compare = (x: string, y: string): number => y.localeCompare(x, "en", { numeric: true });
  return rank(b) - rank(a) || compare(release(a), release(b)) || compare(key(a), key(b));
}

function readRegistry(text: string, file: string): RegistryEntry[] {
  try {
    return registrySchema.parse(JSON.parse(text));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const cause = issue ? `${issue.path.join(".") || "the file"}: ${issue.message}` : messageOf(error);
    throw usageError(
      "bad-config",
      `${file} is no registry of Harbor's (${cause}). Give a list of data sets, each with name, version and tasks.`,
    );
  }
}
