import { randomBytes } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { Upload } from "@benchgate/registry";
import { packEntries, packUploads } from "../../../shared/index.js";
import type { Engine } from "../../engine/engine.js";
import { removeImage } from "../../engine/remove.js";
import type { BuildPlan } from "../../images/build.js";
import { importImage } from "../../images/pull.js";
import type { Addresses, GuardRequest } from "../guard.js";
import { type Download, download } from "./reach.js";

/** Temporary images that a respelled Dockerfile copies from. In the context, `COPY . .` would take their files along. */
export class FileImages {
  private readonly id = randomBytes(8).toString("hex");
  private readonly items: Upload[] = [];
  private readonly downloads = new Map<string, Download>();
  private readonly modes = new Set<number>();
  private readonly made: string[] = [];
  private readonly folder: string;

  constructor(
    private readonly engine: Engine,
    home: string,
    private readonly plan: Pick<BuildPlan, "context" | "entries">,
  ) {
    this.folder = join(home, "docker", "added", this.id);
  }

  text(name: string, content: string, mode: number): { image: string; path: string } {
    const target = this.pathFor(name);
    this.items.push({ kind: "content", target, content, mode });
    return { image: this.nameOf("files"), path: target };
  }

  fetched(name: string, wanted: Download, mode: number): { image: string; path: string } {
    const [target, source] = [this.pathFor(name), join(this.folder, String(this.items.length))];
    this.downloads.set(source, wanted);
    this.items.push({ kind: "file", target, source, mode });
    return { image: this.nameOf("files"), path: target };
  }

  /** The name of an image of the build's context, with that mode on everything. */
  context(mode: number): string {
    this.modes.add(mode);
    return this.nameOf(mode.toString(8));
  }

  async make(request: GuardRequest, addresses: () => Promise<Addresses>): Promise<void> {
    for (const [source, wanted] of this.downloads) {
      await mkdir(this.folder, { recursive: true });
      await download(wanted, source, await addresses(), request.signal);
    }
    const load = (kind: string, tar: Readable): Promise<void> => {
      this.made.push(this.nameOf(kind));
      return importImage(this.engine, this.nameOf(kind), tar, request);
    };
    if (this.items.length > 0) await load("files", packUploads(this.items));
    for (const mode of this.modes) {
      const entries = this.plan.entries.map((entry) => ({ ...entry, mode }));
      await load(mode.toString(8), packEntries(this.plan.context, entries));
    }
  }

  async remove(): Promise<void> {
    await rm(this.folder, { recursive: true, force: true });
    for (const name of this.made) await removeImage(this.engine, name);
  }

  private pathFor(name: string): string {
    return `/${this.items.length}/${name.replace(/[/*?[\]\0]|^\.{0,2}$/g, "_")}`;
  }

  private nameOf(kind: string): string {
    return `localhost/benchgate-files:${this.id}-${kind}`;
  }
}
