import { posix } from "node:path";
import { sandboxPaths, type Upload } from "@benchgate/registry";
import { MAX_LINKS } from "@benchgate/task";
import { isWithin } from "../calls/copies.js";

const VERIFIERS_OWN = [sandboxPaths.tests, sandboxPaths.verifierLogs];
/** Through `/proc`, a path can start again at any process's root or working folder. */
const RESTARTS = /^\/proc\/.+\/(root|cwd)$/;

/**
 * Takes out the links that would lead to a separate verifier's own files. With one, an answer could be the tests'
 * reference, and the tests could be made to write over their reward.
 */
export function withoutLinksToTests(uploads: readonly Upload[]): { uploads: Upload[]; removed: string[] } {
  const links = new Map<string, string>();
  for (const upload of uploads) {
    for (const entry of (upload.kind === "folder" && upload.exact?.entries) || []) {
      if (entry.type === "link") links.set(posix.join(upload.target, entry.path), entry.linkTarget);
    }
  }
  const removed = new Set([...links.keys()].filter((link) => leadsToTests(link, links)));
  const kept = uploads.flatMap((upload): Upload[] => {
    if (upload.kind !== "folder" || !upload.exact) return [upload];
    const entries = upload.exact.entries.filter(({ path }) => !removed.has(posix.join(upload.target, path)));
    return entries.length > 0 ? [{ ...upload, exact: { file: upload.exact.file, entries } }] : [];
  });
  return { uploads: kept, removed: [...removed] };
}

/** Of the sandbox's links, only those in `links` are known. */
function leadsToTests(link: string, links: ReadonlyMap<string, string>): boolean {
  const names = link.split("/");
  let reached = "/";
  for (let followed = 0, name = names.shift(); name !== undefined; name = names.shift()) {
    reached = posix.join(reached, name || ".");
    if (RESTARTS.test(reached)) return true;
    const target = links.get(reached);
    if (target === undefined) continue;
    if (++followed > MAX_LINKS) return false;
    reached = target.startsWith("/") ? "/" : posix.dirname(reached);
    names.unshift(...target.split("/"));
  }
  return VERIFIERS_OWN.some((folder) => isWithin(reached, folder));
}
