import { createReadStream } from "node:fs";
import { join } from "node:path";
import type { CopiedEntry, DownloadRequest, DownloadResult } from "@benchgate/registry";
import { type BenchgateError, infrastructureError } from "@benchgate/task";
import { type CopiedFile, copiedBytes, ExactCopyWriter } from "./exact-copy.js";
import { HostTree } from "./host-tree.js";

/** `open` is called only if the file is wanted. Bytes past `size` are ignored. */
type FileEntry = Omit<CopiedFile, "offset"> & { open: () => AsyncIterable<Uint8Array> };
type HardLink = Extract<CopiedEntry, { type: "hard-link" }>;

/** Something found in a sandbox. The source comes first. */
export type DownloadEntry = Exclude<CopiedEntry, CopiedFile> | FileEntry | { type: "other"; path: string };

type Reason = DownloadResult["omitted"][number]["reason"];

/** The bytes to keep of a file: the first `head`, then `notice`, then the last `tail`. */
interface Plan {
  head: number;
  notice: string;
  tail: number;
}

const MAX_OMITTED = 100;
/** The kernel takes 4,096 bytes, and an engine puts its own folders before a path. */
const MAX_PATH_BYTES = 3000;

export function downloadFailed(request: DownloadRequest, why: string, cause?: unknown): BenchgateError {
  return infrastructureError(
    "download-failed",
    `Cannot download ${request.source}: ${why}. Run again.`,
    cause,
  );
}

export function isTooLong(path: string): boolean {
  return Buffer.byteLength(path) > MAX_PATH_BYTES;
}

/** Whether the request leaves out this path or a folder above it. */
export function isSkipped({ skip }: DownloadRequest, path: string, isFolder: boolean): boolean {
  if (!skip || path === "") return false;
  for (let end = path.indexOf("/"); end !== -1; end = path.indexOf("/", end + 1)) {
    if (skip(path.slice(0, end), true)) return true;
  }
  return skip(path, isFolder);
}

/** Writes a download's entries to the host, within the request's caps. Await each `add` before the next. */
export class DownloadSink {
  sawTooLongPath = false;
  private readonly result: DownloadResult = { found: "nothing", files: 0, omitted: [] };
  private readonly tree: HostTree;
  private readonly exact: ExactCopyWriter | null;
  /** The files in `tree`. */
  private readonly arrived = new Map<string, { size: number; mode: number; cut: boolean }>();
  /** Hard links, by the original that the request leaves out. */
  private readonly waiting = new Map<string, HardLink[]>();
  private bytes = 0;
  /** What the further names of an exact copy's files take in `tree`. */
  private repeatedBytes = 0;
  private foldersAndLinks = 0;
  private listed = 0;
  private overTotal = false;

  constructor(private readonly request: DownloadRequest) {
    this.tree = new HostTree(request.target, request.signal);
    this.exact = request.exactCopy === undefined ? null : new ExactCopyWriter(request.exactCopy);
  }

  /** Nothing further can arrive, so the caller may stop. */
  get isDone(): boolean {
    const { found, files } = this.result;
    return this.overTotal
      ? files >= this.request.maxFiles
      : found !== "nothing" && found !== "folder" && files === 0;
  }

  /** Whether `addOriginal` should see the entries again. */
  get lacksOriginals(): boolean {
    return this.waiting.size > 0;
  }

  async add(entry: DownloadEntry): Promise<void> {
    this.request.signal?.throwIfAborted();
    const { path, type } = entry;
    if (path === "") this.result.found = type === "file" || type === "folder" ? type : "other";
    else if (path.split("/").some((part) => ["", ".", ".."].includes(part))) {
      throw downloadFailed(this.request, `the path ${JSON.stringify(path)} leads out of it`);
    }
    if (isTooLong(path)) {
      // It counts even where it is left out, since an engine's archive may end there.
      if (!this.sawTooLongPath)
        this.result.omitted.push({ path: `${path.slice(0, 100)}…`, reason: "too-large" });
      this.sawTooLongPath = true;
      return;
    }
    if (isSkipped(this.request, path, type === "folder")) return;

    const reason = await this.store(entry);
    if (reason) this.omit(path, reason);
  }

  /** Takes an entry that was left out, if hard links wait for it. The first of them becomes the original. */
  async addOriginal(entry: DownloadEntry): Promise<void> {
    const [first, ...rest] = this.waiting.get(entry.path) ?? [];
    if (!first || entry.type === "hard-link") return;
    this.waiting.delete(entry.path);
    await this.add({ ...entry, path: first.path });
    for (const link of rest) await this.add({ ...link, original: first.path });
  }

  /** Leaves out this entry and all after it. */
  stopAt({ path, type }: DownloadEntry): void {
    if (path === "" && type === "file") this.result.found = type;
    this.omit(path, path === "" ? "too-large" : "total");
  }

  finish(): DownloadResult {
    for (const { path } of [...this.waiting.values()].flat()) this.omit(path, "not-regular");
    return this.exact && this.result.found !== "nothing"
      ? { ...this.result, exact: this.exact.copy }
      : this.result;
  }

  /** Resolves to why the entry is not there in full, or to null. */
  private async store(entry: DownloadEntry): Promise<Reason | null> {
    const { path, type } = entry;
    if (type === "other") return "not-regular";
    if (this.exact?.accepts(path) === false) return this.overTotal ? "total" : "not-regular";
    if (type === "file") return this.storeFile(entry);
    if (type === "hard-link") return this.storeHardLink(entry);
    if (type === "link" && !this.exact) return "not-regular";
    // These cost disk too, so they have the same cap as files. A file's own parents are always made in the target.
    if (path !== "" && ++this.foldersAndLinks > this.request.maxFiles) return "total";
    this.exact?.add(entry);
    return type === "folder" && !(await this.tree.addFolder(path)) && !this.exact ? "bad-name" : null;
  }

  private async storeFile({ open, ...entry }: FileEntry, wasCut = false): Promise<Reason | null> {
    const { path, mode } = entry;
    const { maxFiles, maxTotalBytes } = this.request;
    const plan = planFor(entry.size, this.request);
    if (!plan) return "too-large";
    const size = plan.head + plan.notice.length + plan.tail;
    if (this.result.files >= maxFiles || this.bytes + size > maxTotalBytes) return "total";

    let bytes: AsyncIterable<Uint8Array> = this.keptBytes({ ...entry, open }, plan);
    if (this.exact)
      bytes = copiedBytes(this.exact.copy.file, await this.exact.addFile({ ...entry, size }, bytes));
    const cut = wasCut || plan.notice !== "";
    if (await this.tree.addFile(path, { size, mode }, bytes)) this.arrived.set(path, { size, mode, cut });
    else if (!this.exact) return "bad-name";
    this.result.files += 1;
    this.bytes += size;
    return cut ? "cut" : null;
  }

  private async storeHardLink(link: HardLink): Promise<Reason | null> {
    const { path, original } = link;
    const copied = this.exact?.get(original);
    if (this.exact && copied?.type === "file") {
      if (this.result.files >= this.request.maxFiles) return "total";
      this.exact.add(link);
      this.result.files += 1;
      this.repeatedBytes += copied.size;
      if (this.repeatedBytes <= this.request.maxTotalBytes)
        await this.tree.addFile(path, copied, copiedBytes(this.exact.copy.file, copied));
      return null;
    }
    if (copied?.type === "link") return this.store({ ...copied, path });
    const file = this.arrived.get(original);
    const open = (): AsyncIterable<Uint8Array> => createReadStream(join(this.request.target, original));
    if (file)
      return this.storeFile({ ...link, type: "file", size: file.size, mode: file.mode, open }, file.cut);
    if (isSkipped(this.request, original, false)) {
      if (!this.waiting.get(original)?.push(link)) this.waiting.set(original, [link]);
      return null;
    }
    const reason = this.result.omitted.find((omission) => omission.path === original)?.reason;
    return reason ?? (this.overTotal ? "total" : "not-regular");
  }

  private async *keptBytes({ path, size, open }: FileEntry, plan: Plan): AsyncGenerator<Uint8Array> {
    let position = 0;
    let notice = plan.notice;
    for await (const chunk of open()) {
      const between = (from: number, to: number): Uint8Array =>
        chunk.subarray(Math.max(0, from - position), Math.max(0, to - position));
      if (position < plan.head) yield between(0, plan.head);
      if (notice && position + chunk.length >= plan.head) {
        yield Buffer.from(notice);
        notice = "";
      }
      if (position + chunk.length > size - plan.tail) yield between(size - plan.tail, size);
      position += chunk.length;
      if (position > size) break;
    }
    if (position < size) {
      throw downloadFailed(this.request, `${path || "it"} ended after ${position} of ${size} bytes`);
    }
  }

  /** However many others there are, the first of each reason is listed. */
  private omit(path: string, reason: Reason): void {
    const { omitted } = this.result;
    const hasRoom = reason !== "total" && this.listed++ < MAX_OMITTED;
    if (hasRoom || !omitted.some((earlier) => earlier.reason === reason)) omitted.push({ path, reason });
    this.overTotal ||= reason === "total";
  }
}

/** The download of a source that is no file or folder, or with null of one that is missing. */
export async function downloadOfOne(
  entry: DownloadEntry | null,
  request: DownloadRequest,
): Promise<DownloadResult> {
  const sink = new DownloadSink(request);
  if (entry) await sink.add(entry);
  return sink.finish();
}

function planFor(size: number, { maxFileBytes, oversize }: DownloadRequest): Plan | null {
  if (size <= maxFileBytes) return { head: size, notice: "", tail: 0 };
  const noticeOf = (bytes: number): string => `\n[benchgate cut ${bytes} bytes]\n`;
  const kept = maxFileBytes - noticeOf(size).length;
  if (oversize === "skip" || kept < 0) return null;
  return { head: Math.floor(kept / 2), notice: noticeOf(size - kept), tail: Math.ceil(kept / 2) };
}
