import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { ignoreRules } from "../build/dockerignore.js";
import { entryAt, walk } from "../files/entries.js";
import { readInside, resolveInside, unlessRefused } from "../files/inside.js";
import { nearMatches } from "../suggest.js";
import { textOf } from "../findings/encoding.js";
import type { Findings } from "../findings/rules.js";
import { IDLE_FILES, refusal, UNSUPPORTED_FILES } from "./unsupported.js";
import { HARBORIGNORE, uploadFilter } from "./upload-filter.js";

type Skip = (path: string, isFolder: boolean) => boolean;

/** A task's folder. Whatever is wrong with a file becomes a finding. */
export class Layout {
  private readonly walked = new Set<string>();

  constructor(
    private readonly dir: string,
    readonly findings: Findings,
  ) {}

  /** Also true for a file that is refused: that has a finding of its own. */
  async has(file: string): Promise<boolean> {
    const parent = posix.dirname(file);
    if ((await this.findings.attempt(parent, () => resolveInside(this.dir, parent))) === undefined)
      return true;
    const entry = await this.findings.attempt(file, () => resolveInside(this.dir, file));
    if (entry && entry.type !== "file") this.notRegular(file);
    return entry !== null;
  }

  async require(file: string, fix: string): Promise<void> {
    if (await this.has(file)) return;
    const folder = await unlessRefused(resolveInside(this.dir, posix.dirname(file)));
    const names =
      folder?.type === "folder" ? await unlessRefused(readdir(join(this.dir, folder.path))) : null;
    const [near] = nearMatches(posix.basename(file), names ?? []);
    let advice = near ? `If ${near} is meant, rename it.` : fix;
    if (near === posix.basename(file)) advice = "It is a link to nothing. Put the file in its place.";
    this.findings.add("file-missing", `${file} is missing. ${advice}`, file);
  }

  missingSolution(file: string): void {
    const fix = "Add it, or set no_oracle = true under [metadata.benchgate].";
    this.findings.add("solution-missing", `${file} is missing, so the oracle cannot run. ${fix}`, file);
  }

  async text(file: string): Promise<string | null> {
    if (!(await this.has(file))) return null;
    if ((await unlessRefused(resolveInside(this.dir, file)))?.type !== "file") return null;
    const bytes = await this.findings.attempt(file, () => readInside(this.dir, file));
    return bytes ? textOf(file, bytes, this.findings) : null;
  }

  async checkEnvironment(): Promise<void> {
    await this.checkTree("environment");
    await this.text("environment/Dockerfile");
    for (const file of ["environment/Dockerfile.dockerignore", "environment/.dockerignore"]) {
      const text = await this.text(file);
      if (text !== null) await this.findings.attempt(file, () => ignoreRules(text));
    }
  }

  async checkUpload(folder: string, script: string): Promise<void> {
    const skip = await this.findings.attempt(folder, () => uploadFilter(this.dir, folder));
    if (!skip) return;
    const file = `${folder}/${script}`;
    if (skip(script, false) && (await this.has(file))) {
      this.findings.add(
        "file-missing",
        `${HARBORIGNORE} leaves out ${file}. Remove the line that matches it.`,
        file,
      );
    }
    await this.checkTree(folder, skip);
  }

  /** The names of the folders in a folder. Null if it is not one. */
  async foldersIn(folder: string): Promise<string[] | null> {
    const entry = await this.findings.attempt(folder, () => resolveInside(this.dir, folder));
    if (entry?.type !== "folder") return null;
    const entries = await unlessRefused(readdir(join(this.dir, entry.path), { withFileTypes: true }));
    return (entries ?? []).filter((each) => each.isDirectory()).map(({ name }) => name);
  }

  async refuse(file: string, feature: string): Promise<void> {
    if (await this.lists(file)) this.findings.add("unsupported", `${file} ${refusal(feature)}`, file);
  }

  async checkOtherFiles(): Promise<void> {
    for (const [file, feature] of Object.entries(UNSUPPORTED_FILES)) {
      await this.refuse(file, feature);
    }
    for (const [file, advice] of Object.entries(IDLE_FILES)) {
      if (await this.lists(file)) this.findings.add("no-effect", `${file} has no effect. ${advice}`, file);
    }
  }

  private async lists(file: string): Promise<boolean> {
    const folder = await unlessRefused(resolveInside(this.dir, posix.dirname(file)));
    return Boolean(
      folder && (await unlessRefused(entryAt(this.dir, `${folder.path}/${posix.basename(file)}`))),
    );
  }

  /** `skip` is given for the folders that are uploaded. */
  async checkTree(folder: string, skip?: Skip): Promise<void> {
    await this.findings.attempt(folder, async () => {
      const root = await resolveInside(this.dir, folder);
      if (root?.type !== "folder" || this.walked.has(root.path)) return;
      this.walked.add(root.path);
      const skips: Skip = (path, isFolder) => skip?.(posix.relative(root.path, path), isFolder) ?? false;
      for await (const { path, type } of walk(this.dir, root.path, (each) => !skips(each, true))) {
        if (skip && posix.basename(path) === HARBORIGNORE) await this.text(path);
        if (skips(path, type === "folder")) continue;
        if (type === "special") this.notRegular(path);
        if (type === "link") await this.checkLink(path, skip ? root.path : null);
      }
    });
  }

  private async checkLink(link: string, uploaded: string | null): Promise<void> {
    const target = await this.findings.attempt(link, () => resolveInside(this.dir, link));
    if (!target) return;
    if (uploaded !== null && !`${target.path}/`.startsWith(`${uploaded}/`)) {
      const message = `${link} leads to ${target.path}, which is not uploaded with it, so the link is broken in the sandbox. Put a copy in its place.`;
      this.findings.add("link-not-uploaded", message, link);
    }
    if (target.type === "folder" && !`${target.path}/`.startsWith(`${uploaded ?? "environment"}/`)) {
      await this.checkTree(target.path);
    }
  }

  private notRegular(file: string): void {
    this.findings.add("file-not-regular", `${file} is not a regular file. Make it one, or remove it.`, file);
  }
}
