import { posix } from "node:path";
import type { Readable } from "node:stream";
import type { DownloadRequest, DownloadResult, Upload } from "@benchgate/registry";
import { infrastructureError, isBenchgateError, tailOf, taskError } from "@benchgate/task";
import { anySignal, downloadOfOne, packUploads, unpackDownload } from "../../shared/index.js";
import { PACK, UNPACK } from "./scripts.js";
import { type Toolbox, TRANSFER_SEC } from "./toolbox.js";

const IN_THE_WAY = /not a directory|is a directory|file exists|not empty|read-only|resource busy/i;

/** `open` is called for each try. */
export function sendFile(
  toolbox: Toolbox,
  path: string,
  open: () => Readable,
  signal?: AbortSignal,
): Promise<void> {
  const send = async (): Promise<void> => {
    const source = open();
    const unreadable = new AbortController();
    source.on("error", (error) => isBenchgateError(error) && unreadable.abort(error));
    try {
      const either = anySignal(unreadable.signal, signal);
      await toolbox.remote.fs.uploadFileStream(source, path, { signal: either, timeout: TRANSFER_SEC });
    } catch (error) {
      unreadable.signal.throwIfAborted();
      throw error;
    } finally {
      source.destroy();
    }
  };
  return toolbox.call("upload files", send, signal);
}

/** Daytona's own upload keeps neither modes nor links, so the items go as an archive. */
export async function upload(
  toolbox: Toolbox,
  items: readonly Upload[],
  signal?: AbortSignal,
): Promise<void> {
  for (const batch of batchesOf(items)) {
    const archive = toolbox.newPath();
    const merging = batch.map((item) => (item.kind === "folder" ? { ...item, replace: false } : item));
    try {
      await sendFile(toolbox, archive, () => packUploads(merging), signal);
      const args = [archive, ...batch.filter(replaces).map(pathOf)];
      const answer = await toolbox.run({ task: "upload files", text: UNPACK, args, slow: true, signal });
      if (answer.exitCode === 0) continue;
      if (!IN_THE_WAY.test(answer.result)) throw await toolbox.failure("upload files", answer);
      const fix = "A file or a folder is in the way. Keep the image and its commands off that path.";
      const targets = batch.map(pathOf).join(", ");
      throw taskError("upload-blocked", `Cannot upload to ${targets}: ${tailOf(answer.result)}. ${fix}`);
    } finally {
      toolbox.discard(archive);
    }
  }
}

const replaces = (item: Upload): boolean => item.kind === "folder" && item.replace === true;
const pathOf = ({ target }: Upload): string => posix.resolve("/", target);

/** A batch's removals come before all its files, so one that touches an earlier item starts the next. */
function batchesOf(items: readonly Upload[]): Upload[][] {
  const holds = (outer: Upload, inner: Upload): boolean =>
    `${pathOf(inner)}/`.startsWith(`${pathOf(outer)}/`);
  const batches: Upload[][] = [];
  for (const item of items) {
    const last = batches.at(-1);
    if (!last || (replaces(item) && last.some((other) => holds(item, other) || holds(other, item))))
      batches.push([item]);
    else last.push(item);
  }
  return batches;
}

export async function download(toolbox: Toolbox, request: DownloadRequest): Promise<DownloadResult> {
  const { signal } = request;
  const task = `download ${request.source}`;
  const { dir, base } = posix.parse(posix.resolve("/", request.source));
  if (base === "")
    throw infrastructureError("download-failed", "The daytona provider cannot download all of /.");
  const archive = toolbox.newPath();
  try {
    const said = await toolbox.output({ task, text: PACK, args: [archive, dir, base], slow: true, signal });
    if (!said.endsWith("packed\n"))
      return await downloadOfOne(said.endsWith("other\n") ? { path: "", type: "other" } : null, request);
    const options = {
      signal: anySignal(AbortSignal.timeout(TRANSFER_SEC * 1000), signal),
      timeout: TRANSFER_SEC,
    };
    const open = (): Promise<Readable> => toolbox.remote.fs.downloadFileStream(archive, options);
    const fetchArchive = (): Promise<Readable> => toolbox.call(task, open, signal);
    return await unpackDownload(await fetchArchive(), request, fetchArchive);
  } finally {
    toolbox.discard(archive);
  }
}
