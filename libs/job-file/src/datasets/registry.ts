import { infrastructureError, messageOf, nearMatches, parseJson, usageError } from "@benchgate/task";
import { z } from "zod";

const FETCH_TIMEOUT_MS = 120_000;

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
type RegistryEntry = z.infer<typeof registrySchema>[number];

/** A task in a git repository, or in a folder of this machine if it has no `git_url`. */
export type ListedTask = RegistryEntry["tasks"][number];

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
    return registrySchema.parse(parseJson(text));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    const cause = issue ? `${issue.path.join(".") || "the file"}: ${issue.message}` : messageOf(error);
    throw usageError(
      "bad-config",
      `${file} is no registry of Harbor's (${cause}). Give a list of data sets, each with name, version and tasks.`,
    );
  }
}

export async function fetchRegistry(url: string, signal: AbortSignal): Promise<string> {
  const { protocol = "", host = "", username = "" } = URL.canParse(url) ? new URL(url) : {};
  if (!/^https?:$/.test(protocol) || username)
    throw usageError(
      "bad-config",
      "registry_url must be an http:// or https:// URL with no login. For a file, use registry_path.",
    );
  try {
    const response = await fetch(url, {
      signal: AbortSignal.any([signal, AbortSignal.timeout(FETCH_TIMEOUT_MS)]),
    });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await response.text();
  } catch (error) {
    signal.throwIfAborted();
    const message = `Cannot fetch the registry from ${host} (${messageOf(error)}). Check registry_url, or download the file and give registry_path.`;
    throw infrastructureError("download-failed", message, error);
  }
}
