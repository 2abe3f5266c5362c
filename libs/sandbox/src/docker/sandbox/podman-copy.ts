import type { DownloadRequest, ExactCopy } from "@benchgate/registry";
import { isSkipped, pathFromBytes } from "../../shared/index.js";
import { Refusal } from "../engine/errors.js";
import type { Container } from "./container.js";
import { HelperFailure, runAsRoot } from "./session.js";

/** No path that `find` prints holds this. */
const END = "//\n";
const MAX_LISTING_BYTES = 256 * 1024 ** 2;
const FILE_TYPE = 0o170000;
const [FOLDER, FILE, LINK] = [0o040000, 0o100000, 0o120000];

/** Prints what the source links to, if anything, and then each entry. BusyBox's `stat` has no fractions of seconds. */
const LIST = `PATH=/usr/bin:/bin:$PATH
readlink -n "$1"; echo //
case $(stat -c %.6Y /) in *[0-9].[0-9]*) time=%.6Y ;; *) time=%Y ;; esac
find "$1" -exec stat -c "%f %u %g $time %n//" {} +
exit 0`;

/**
 * Podman's archives give every file to the container's user, round times, and hold what a source links to. They
 * also end without a sign at a file that changes meanwhile. This corrects a copy from the sandbox's own listing,
 * as far as its programs give one, and resolves to false if the copy lacks something that is listed.
 */
export async function correctPodmanCopy(
  container: Container,
  request: DownloadRequest,
  { entries }: ExactCopy,
): Promise<boolean> {
  // A separate verifier's /logs/artifacts is most often an empty folder, which is not worth a command.
  if (entries.length === 1 && entries[0]?.type === "folder") return true;
  const [linkTarget, ...lines] = await list(container, request.source);
  const byPath = new Map(entries.map((entry) => [entry.path, entry]));
  let isWhole = true;
  for (const line of lines) {
    const [, mode = "", uid, gid, mtime, name] = /^(\w+) (\d+) (\d+) (-?[\d.]+) (.*)$/s.exec(line) ?? [];
    if (name === undefined) continue;
    const path = name.slice(request.source.length + 1);
    const entry = byPath.get(path);
    const type = parseInt(mode, 16) & FILE_TYPE;
    if (entry) Object.assign(entry, { uid: Number(uid), gid: Number(gid), mtime: Number(mtime) });
    else if ([FOLDER, FILE, LINK].includes(type)) isWhole &&= isSkipped(request, path, type === FOLDER);
  }
  if (entries[0]?.type === "link" && linkTarget) entries[0].linkTarget = linkTarget;
  return isWhole;
}

async function list(container: Container, source: string): Promise<string[]> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const keep = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes <= MAX_LISTING_BYTES) chunks.push(chunk);
  };
  try {
    await runAsRoot(container, "list files", ["/bin/sh", "-c", LIST, "sh", source], keep);
  } catch (error) {
    // A side service may have ended, or have no shell.
    if (!(error instanceof Refusal)) throw error;
    if (!(error instanceof HelperFailure) && (await container.state()).State.Running) throw error;
  }
  const lines = Buffer.concat(chunks).toString("latin1").split(END).slice(0, -1);
  return lines.map((line) => pathFromBytes(Buffer.from(line, "latin1")));
}
