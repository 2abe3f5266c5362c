import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Mount, Upload } from "@benchgate/registry";
import { ifExists, usageError } from "@benchgate/task";
import pLimit from "p-limit";
import { mountMissing } from "../../shared/index.js";
import { Relay } from "./relay.js";
import type { Toolbox } from "./toolbox.js";
import { upload } from "./transfer.js";

export async function checkMounts(mounts: readonly Mount[]): Promise<void> {
  for (const { source, readOnly } of mounts) {
    if (!readOnly) {
      const message = `The daytona provider cannot mount ${source} for writing: its sandboxes run on other machines. Use -e docker.`;
      throw usageError("unsupported", message);
    }
    if (!(await ifExists(readdir(source)))) throw mountMissing(source);
  }
}

/**
 * Copies take the place of read-only mounts, and a relay that of their sockets. An agent's CLI is put in its folder
 * only once the sandbox runs, so each name at the top is copied when it first appears. Names with a leading dot
 * are drafts and locks.
 */
export class MountCopies {
  private readonly copied = new Set<string>();
  /** Unset until a mount holds a socket. */
  relay: Relay | undefined;
  private readonly oneAtATime = pLimit(1);

  constructor(
    private readonly toolbox: Toolbox,
    private readonly mounts: readonly Mount[],
  ) {}

  update(signal?: AbortSignal): Promise<void> {
    return this.oneAtATime(() => this.copyNew(signal));
  }

  private async copyNew(signal?: AbortSignal): Promise<void> {
    const items: Upload[] = [];
    const sockets: { source: string; target: string }[] = [];
    for (const mount of this.mounts) {
      for (const entry of (await ifExists(readdir(mount.source, { withFileTypes: true }))) ?? []) {
        const [source, target] = [join(mount.source, entry.name), posix.join(mount.target, entry.name)];
        if (entry.name.startsWith(".") || this.copied.has(target)) continue;
        if (entry.isSocket()) sockets.push({ source, target });
        else items.push({ kind: entry.isDirectory() ? "folder" : "file", source, target });
      }
    }
    await upload(this.toolbox, items, signal);
    for (const { target } of items) this.copied.add(target);
    for (const { source, target } of sockets) {
      // A sandbox with mounted sockets also has a mounted Node, in a folder of its own, or else the image's.
      const nodes = [...[...this.copied].map((folder) => `${folder}/node`), "node"];
      this.relay ??= await Relay.start(this.toolbox, nodes, signal);
      await this.relay.offer(source, target);
      this.copied.add(target);
    }
  }
}
