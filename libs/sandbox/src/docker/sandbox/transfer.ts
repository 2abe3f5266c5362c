import type { IncomingMessage } from "node:http";
import { posix } from "node:path";
import { Readable } from "node:stream";
import type { DownloadRequest, DownloadResult, Upload } from "@benchgate/registry";
import { isBenchgateError, taskError } from "@benchgate/task";
import { z } from "zod";
import {
  type DownloadEntry,
  downloadOfOne,
  packUploads,
  unless,
  unpackDownload,
} from "../../shared/index.js";
import type { Call } from "../engine/engine.js";
import { isRefusal } from "../engine/errors.js";
import type { Container } from "./container.js";
import { correctPodmanCopy } from "./podman-copy.js";

/** Go's `os.ModeSymlink`. */
const LINK_MODE = 1 << 27;
const statSchema = z.object({ mode: z.number(), linkTarget: z.string().default("") });

/** Podman reads a path as a pattern, yet finds nothing for one that holds a star. These match just the character. */
const LITERALS: Readonly<Record<string, string>> = {
  "*": "[^\u0001-)+-\u{10FFFF}]",
  "?": "[?]",
  "[": "[[]",
  "\\": "[\\\\]",
};

export async function upload(
  { engine, api }: Container,
  items: readonly Upload[],
  signal?: AbortSignal,
): Promise<void> {
  const tar = packUploads(items);
  try {
    await engine.call(
      "upload files",
      ({ abortSignal, tracked }) => api.putArchive(Readable.from(tracked(tar)), { path: "/", abortSignal }),
      { signal },
    );
  } catch (error) {
    if (!isRefusal(error, /not a directory|read-only|resource busy/i)) throw error;
    const targets = items.map(({ target }) => target).join(", ");
    const fix = "A file, a volume or a mount is in the way. Keep the image and its commands off that path.";
    throw taskError("upload-blocked", `Cannot upload to ${targets}: ${error.said}. ${fix}`, error);
  } finally {
    tar.destroy();
  }
}

/**
 * `check` rejects if the container is gone. An engine's archive breaks off at a file that changes while it is
 * read. It is then fetched again, through `undisturbed`, which keeps the container's processes still if it can.
 */
export async function download(
  container: Container,
  request: DownloadRequest,
  check: () => Promise<unknown>,
  undisturbed = <T>(work: () => Promise<T>): Promise<T> => work(),
): Promise<DownloadResult> {
  // A closing slash or dot would make the engine follow a link.
  const resolved = { ...request, source: posix.resolve("/", request.source) };
  async function attempt(): Promise<{ result: DownloadResult; isWhole: boolean }> {
    const result = await fetchFiles(container, resolved, check);
    if (!result.exact || container.engine.podman === null) return { result, isWhole: true };
    const hasAll = await correctPodmanCopy(container, resolved, result.exact);
    return { result, isWhole: hasAll || result.omitted.some(({ reason }) => reason !== "not-regular") };
  }
  const brokeOff = (error: unknown): boolean => isBenchgateError(error) && error.kind === "download-failed";
  const first = await unless(attempt(), brokeOff);
  return (first?.isWhole ? first : await undisturbed(attempt)).result;
}

async function fetchFiles(
  container: Container,
  request: DownloadRequest,
  check: () => Promise<unknown>,
): Promise<DownloadResult> {
  const { signal } = request;
  try {
    const fetch = (call: Call): Promise<DownloadResult | null> => receive(container, request, call);
    const result = await container.engine.call("download files", fetch, { signal });
    if (result) return result;
  } catch (error) {
    if (isRefusal(error, /too many (levels of symbolic )?links/i))
      return downloadOfOne({ path: "", type: "other" }, request);
    if (!isRefusal(error, /not a directory|name too long/i)) throw error;
  }
  // A missing container gets the same 404 as a missing path.
  await check();
  return downloadOfOne(null, request);
}

/** Null if there is nothing at the path. */
async function receive(
  { engine, id }: Container,
  request: DownloadRequest,
  { abortSignal, tracked, get }: Call,
): Promise<DownloadResult | null> {
  const { source } = request;
  const path = engine.podman === null ? source : source.replace(/[*?[\\]/g, (char) => LITERALS[char] ?? char);
  const ask = (): Promise<IncomingMessage> =>
    get(`/containers/${id}/archive?`, { options: { path }, statusCodes: { 200: true, 404: true } });
  let reply = await ask();
  const askAgain = async (): Promise<Readable> => {
    reply.destroy();
    return Readable.from(tracked((reply = await ask())));
  };
  try {
    // Podman sends what a link points to, and only this header tells.
    const link = linkIn(reply);
    if (link && (engine.podman !== null || reply.statusCode === 404))
      return await downloadOfOne(link, request);
    if (reply.statusCode === 404) return null;
    return await unpackDownload(Readable.from(tracked(reply)), { ...request, signal: abortSignal }, askAgain);
  } finally {
    reply.destroy();
  }
}

function linkIn({ headers }: IncomingMessage): DownloadEntry | null {
  const stat = headers["x-docker-container-path-stat"];
  if (typeof stat !== "string") return null;
  const { mode, linkTarget } = statSchema.parse(JSON.parse(Buffer.from(stat, "base64").toString()));
  if ((mode & LINK_MODE) === 0) return null;
  return { path: "", type: "link", linkTarget, mode: 0o777, uid: 0, gid: 0, mtime: 0 };
}
