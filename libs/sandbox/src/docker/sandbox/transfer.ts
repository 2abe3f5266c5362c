import type { IncomingMessage } from "node:http";
import { posix } from "node:path";
import { Readable } from "node:stream";
import type { DownloadRequest, DownloadResult, Upload } from "@benchgate/registry";
import { isBenchgateError, taskError } from "@benchgate/task";
import { z } from "zod";
import { type DownloadEntry, DownloadSink, packUploads, unpackDownload } from "../../shared/index.js";
import { type Watch, get } from "../engine/engine.js";
import { Refusal } from "../engine/errors.js";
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
      ({ abortSignal, moving }) => api.putArchive(Readable.from(moving(tar)), { path: "/", abortSignal }),
      { signal },
    );
  } catch (error) {
    if (!(error instanceof Refusal) || !/not a directory|read-only|resource busy/i.test(error.said))
      throw error;
    const targets = items.map(({ target }) => target).join(", ");
    const fix = "A file, a volume or a mount is in the way. Keep the image and its commands off that path.";
    throw taskError("upload-blocked", `Cannot upload to ${targets}: ${error.said}. ${fix}`, error);
  } finally {
    tar.destroy();
  }
}

interface DownloadSource {
  container: Container;
  check: () => Promise<unknown>;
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
  const from = { container, check };
  // A closing slash or dot would make the engine follow a link.
  const resolved = { ...request, source: posix.resolve("/", request.source) };
  try {
    const { result, isWhole } = await downloadOnce(from, resolved);
    if (isWhole) return result;
  } catch (error) {
    if (!isBenchgateError(error) || error.kind !== "download-failed") throw error;
  }
  return (await undisturbed(() => downloadOnce(from, resolved))).result;
}

async function downloadOnce(
  from: DownloadSource,
  request: DownloadRequest,
): Promise<{ result: DownloadResult; isWhole: boolean }> {
  const result = await fetchFiles(from, request);
  const { exact, omitted } = result;
  if (!exact || from.container.engine.podman === null) return { result, isWhole: true };
  const hasAll = await correctPodmanCopy(from.container, request, exact);
  return { result, isWhole: hasAll || omitted.some(({ reason }) => reason !== "not-regular") };
}

async function fetchFiles(
  { container, check }: DownloadSource,
  request: DownloadRequest,
): Promise<DownloadResult> {
  const { signal } = request;
  try {
    const result = await container.engine.call(
      "download files",
      (watch) => receive(container, request, watch),
      { signal },
    );
    if (result) return result;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (/too many (levels of symbolic )?links/i.test(error.said))
      return only({ path: "", type: "other" }, request);
    if (!/not a directory|name too long/i.test(error.said)) throw error;
  }
  // A missing container gets the same 404 as a missing path.
  await check();
  return { found: "nothing", files: 0, omitted: [] };
}

/** Null if there is nothing at the path. */
async function receive(
  { engine, id }: Container,
  request: DownloadRequest,
  { abortSignal, moving }: Watch,
): Promise<DownloadResult | null> {
  const { source } = request;
  const path = engine.podman === null ? source : source.replace(/[*?[\\]/g, (char) => LITERALS[char] ?? char);
  const ask = (): Promise<IncomingMessage> =>
    get(engine.docker, {
      path: `/containers/${id}/archive?`,
      options: { path },
      statusCodes: { 200: true, 404: true },
      abortSignal,
    });
  let reply = await ask();
  const askAgain = async (): Promise<Readable> => {
    reply.destroy();
    return Readable.from(moving((reply = await ask())));
  };
  try {
    // Podman sends what a link points to, and only this header tells.
    const link = linkIn(reply);
    if (link && (engine.podman !== null || reply.statusCode === 404)) return await only(link, request);
    if (reply.statusCode === 404) return null;
    return await unpackDownload(Readable.from(moving(reply)), { ...request, signal: abortSignal }, askAgain);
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

async function only(entry: DownloadEntry, request: DownloadRequest): Promise<DownloadResult> {
  const sink = new DownloadSink(request);
  await sink.add(entry);
  return sink.finish();
}
