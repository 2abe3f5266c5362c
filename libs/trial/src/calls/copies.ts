import { posix } from "node:path";
import type { DownloadRequest, DownloadResult, Sandbox, Upload } from "@benchgate/registry";
import { someOf, type Note } from "@benchgate/task";

const GIB = 1024 ** 3;
/** For each artifact, and for what an image has in `/tests`. */
export const COPY_CAPS = {
  maxFileBytes: 4 * GIB,
  maxTotalBytes: 4 * GIB,
  maxFiles: 500_000,
  oversize: "skip",
} as const;

const LIMITS: readonly string[] = ["too-large", "cut", "total"];

export type Caps = Pick<DownloadRequest, keyof typeof COPY_CAPS>;

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(posix.join(folder, "/"));
}

export function passedLimit({ omitted }: DownloadResult): boolean {
  return omitted.some(({ reason }) => LIMITS.includes(reason));
}

export function omissionWarnings(source: string, { omitted }: DownloadResult): Note[] {
  if (omitted.length === 0) return [];
  // A name that is not UTF-8 must not reach a JSON file as it is.
  const list = omitted.map(
    ({ path, reason }) => `${posix.join(source, Buffer.from(path).toString())} (${reason})`,
  );
  const message = `Not copied whole from the sandbox: ${someOf(list)}.`;
  return [{ kind: "files-omitted", message }];
}

export function limitMarks(source: string, result: DownloadResult, caps: Caps): Note[] {
  if (!passedLimit(result)) return [];
  const mib = (bytes: number): string => `${bytes / 1024 ** 2} MiB`;
  const limits = `${caps.maxFiles} files, ${mib(caps.maxTotalBytes)} in all, ${mib(caps.maxFileBytes)} for one file, or 3000 bytes for a path`;
  return [
    { kind: "output-limit", message: `${source} passed a limit (${limits}), so only part of it was kept.` },
  ];
}

/**
 * An exact download. A source that is a link to a folder stands for that folder, as in Harbor, where `follows`
 * agrees. The link is followed in the sandbox.
 */
export async function downloadThroughLink(
  from: Pick<Sandbox, "download">,
  request: DownloadRequest & { exactCopy: string },
  follows: (destination: string) => boolean = () => true,
): Promise<DownloadResult> {
  const first = await from.download(request);
  const seen = new Set(["/"]);
  for (let result = first, { source } = request; seen.size < 10;) {
    const [root] = result.exact?.entries ?? [];
    if (root?.type !== "link") return result.found === "folder" ? result : first;
    source = posix.resolve(posix.dirname(source), root.linkTarget);
    const isKernels = ["/proc", "/sys", "/dev"].some((folder) => isWithin(source, folder));
    if (seen.has(source) || isKernels || !follows(source)) break;
    seen.add(source);
    result = await from.download({ ...request, source });
  }
  return first;
}

/** Makes `target` what a download found. Without an exact copy, the files at `hostPath` serve. */
export function uploadsOf(
  { exact, found, files }: DownloadResult,
  hostPath: string,
  target: string,
): Upload[] {
  if (exact) return exact.entries.length > 0 ? [{ kind: "folder", target, replace: true, exact }] : [];
  if (found === "folder") return [{ kind: "folder", source: hostPath, target, replace: true, mode: 0o777 }];
  return files > 0 ? [{ kind: "file", source: hostPath, target }] : [];
}

/** A folder comes before the uploads that lie in it, and then gets its folders' times back. */
export function inOrder(uploads: readonly Upload[]): Upload[] {
  const times = uploads.flatMap((outer): Upload[] => {
    if (outer.kind !== "folder" || !outer.exact) return [];
    const { target, exact } = outer;
    if (!uploads.some((inner) => inner !== outer && isWithin(inner.target, target))) return [];
    const entries = exact.entries.filter(({ type }) => type === "folder");
    return [{ kind: "folder", target, exact: { file: exact.file, entries } }];
  });
  return [...uploads.toSorted((a, b) => a.target.length - b.target.length), ...times];
}

/** Lets every user write in a folder's top level, as Harbor does. */
export function openedToAll(upload: Upload): Upload {
  if (upload.kind !== "folder" || upload.exact?.entries[0]?.type !== "folder") return upload;
  const entries = upload.exact.entries.with(0, { ...upload.exact.entries[0], mode: 0o777 });
  return { ...upload, exact: { file: upload.exact.file, entries } };
}
