import { createReadStream } from "node:fs";
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import type { BaseImages, Finding } from "@benchgate/task";
import { type Blob, streamBlobs } from "../mirror/blob-stream.js";
import { Lfs, MAX_POINTER_BYTES, parsePointer, type Pointer } from "../mirror/lfs.js";
import type { ImageFiles } from "../tasks/image-files.js";
import { ImageGraph } from "../tasks/image-graph.js";
import {
  type Entry,
  IS_SUBMODULE,
  isPlainPath,
  MAX_LINK_BYTES,
  relativeTo,
  type Tree,
} from "../tasks/tree.js";
import { type ExportFolder, Unwritable } from "./folder.js";

type LfsFile = Entry & Pointer;

/** Writes one task, and the files of its base images. */
export class TaskExport {
  private readonly findings: Finding[] = [];
  private readonly checkedFolders = new Set<string>();
  private readonly lfsFiles: LfsFile[] = [];

  constructor(
    private readonly tree: Tree,
    private readonly task: string,
    private readonly folder: ExportFolder,
    private readonly readLfsConfig: () => Promise<Buffer | null>,
  ) {}

  async run(bases: BaseImages): Promise<Finding[]> {
    const { tree } = this;
    const own = tree.under(this.task);
    await tree.objects.require(own.filter(({ type, flaw }) => type !== "submodule" && flaw === undefined));
    const images = await this.imagesOf(bases);
    const shared = images.flatMap(({ reads }) => tree.under(".").filter(({ path }) => reads(path)));
    const refused = new Set(images.flatMap((image) => image.refused));
    const entries = await this.writable(
      [...new Set([...own, ...shared])].filter((entry) => !refused.has(entry)),
    );
    await tree.objects.require(entries);

    const contexts = images.flatMap(({ context }) => context ?? []);
    for (const path of [this.task, ...contexts].filter(isPlainPath)) {
      await this.reporting(path, () => this.folder.makeFolder(path, this.checkedFolders));
    }
    for await (const [entry, blob] of streamBlobs(tree.objects.git, entries)) {
      await this.reporting(entry.path, () => this.write(entry, blob));
    }
    await this.resolveLfsFiles();
    return [...images.flatMap((image) => image.findings), ...this.findings];
  }

  private async imagesOf(bases: BaseImages): Promise<ImageFiles[]> {
    if (!Object.values(bases).some(({ build }) => build)) return [];
    const graph = new ImageGraph(this.tree, bases);
    const parents = (await graph.parentsOf([this.task])).get(this.task) ?? [];
    return [...(await graph.builtBehind(parents)).values()];
  }

  private async writable(entries: Entry[]): Promise<Entry[]> {
    const left: Entry[] = [];
    for (const entry of entries) {
      if (entry.flaw) this.reportUnwritable(entry.path, entry.flaw);
      else if (entry.type === "submodule") this.report("submodule", entry.path, IS_SUBMODULE);
      else if (!(await this.folder.holds(entry.path))) left.push(entry);
    }
    return left;
  }

  private async write(entry: Entry, { size, content }: Blob): Promise<void> {
    await this.folder.makeFolder(posix.dirname(entry.path), this.checkedFolders);
    if (entry.type === "link") {
      const target = size > 0 && size <= MAX_LINK_BYTES ? await buffer(content) : null;
      if (!target || target.includes(0)) throw new Unwritable("it is a link whose target is no path");
      return this.folder.writeLink(entry.path, target);
    }
    if (size > MAX_POINTER_BYTES) return this.folder.writeFile(entry, content);
    const bytes = await buffer(content);
    const pointer = parsePointer(entry.path, bytes);
    if (pointer) this.lfsFiles.push({ ...entry, ...pointer });
    else await this.folder.writeFile(entry, [bytes]);
  }

  private async resolveLfsFiles(): Promise<void> {
    const lfs = new Lfs(this.tree.objects, this.readLfsConfig);
    const elsewhere = await this.copyLfsFiles(lfs, this.lfsFiles);
    await lfs.download(elsewhere);
    for (const { path, sha256 } of await this.copyLfsFiles(lfs, elsewhere)) {
      const problem = `is a Git LFS pointer, and the repository has no content with its hash (${sha256}).`;
      this.report("lfs-missing", path, `${problem} Upload it with git lfs push, or commit the file itself.`);
    }
  }

  /** Gives the files whose content is not on this machine. */
  private async copyLfsFiles(lfs: Lfs, files: readonly LfsFile[]): Promise<LfsFile[]> {
    const absent: LfsFile[] = [];
    for (const file of files) {
      this.tree.objects.git.signal.throwIfAborted();
      const copy = await lfs.copyOf(file);
      if (copy === null) absent.push(file);
      else await this.reporting(file.path, () => this.folder.writeFile(file, chunksOf(copy)));
    }
    return absent;
  }

  private async reporting(path: string, write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (!(error instanceof Unwritable)) throw error;
      this.reportUnwritable(path, error.message);
    }
  }

  private reportUnwritable(path: string, reason: string): void {
    this.report("path-unsafe", path, `cannot be checked out: ${reason}. Rename or remove it.`);
  }

  private report(rule: string, path: string, problem: string): void {
    const file = relativeTo(this.task, path);
    const where = file !== null && isPlainPath(file) ? { file } : {};
    this.findings.push({ rule, severity: "error", message: `${path} ${problem}`, ...where });
  }
}

/** Opens the file only once it is read, so that a write which is refused leaves nothing open. */
async function* chunksOf(path: string): AsyncGenerator<Buffer> {
  yield* createReadStream(path) as AsyncIterable<Buffer>;
}
