/** Where `BENCHGATE_HOME` keeps one commit's tasks. It is told by its name, so that any home and any stored job counts. */
const COPY = /^.*?\/tasks\/git-[0-9a-f]{12}-[0-9a-f]{40,64}(?=\/|$)/s;

/** The folder of the copy from git that an absolute path lies in, or null. */
export function copyRootOf(path: string): string | null {
  return COPY.exec(path)?.[0] ?? null;
}
