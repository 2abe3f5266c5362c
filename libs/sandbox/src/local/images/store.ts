import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import type { ImageRequest, Services } from "@benchgate/registry";
import { codeOf, digestOf } from "@benchgate/task";
import { Folder } from "../files/tree.js";
import { type Host, runAsOwner } from "../host/host.js";

/** Raise it when the layout of a published folder changes. */
const FORMAT = 1;
const LOCK_TIMEOUT_SEC = 24 * 60 * 60;

export function keyOf(...values: unknown[]): string {
  return digestOf([FORMAT, ...values]).slice(0, 32);
}

/** Makes the folders of a path that are missing, the last with `mode`. The umask has no say. */
export function makeFolders(path: string, mode = 0o755): void {
  if (existsSync(path)) return;
  makeFolders(dirname(path));
  mkdirSync(path);
  chmodSync(path, mode);
}

export function writeWithMode(path: string, content: string | Buffer, mode = 0o644): void {
  writeFileSync(path, content);
  chmodSync(path, mode);
}

export function storePath(home: string, name: string): string {
  return resolve(home, "local", name);
}

/** Relative to the store. Any run id gives one folder of its own. */
export function runFolder(runId: string): string {
  return `runs/${/^\w[\w.-]{0,99}$/.test(runId) ? runId : `@${keyOf(runId)}`}`;
}

export type Requester = Pick<ImageRequest, "runId" | "signal" | "onLog">;

/** The provider's folder: `cache/` holds what outlives runs, and `runs/RUN/` everything else. */
export class Store {
  readonly home: string;

  constructor(
    readonly host: Host,
    private readonly services: Services,
  ) {
    this.home = resolve(services.home);
  }

  path(name: string): string {
    return storePath(this.home, name);
  }

  /** Makes an empty folder that belongs to a run, and returns its name relative to the store. */
  makeRunFolder(runId: string, kind: "sandbox" | "snapshot" | "draft"): string {
    const name = `${runFolder(runId)}/${kind}-${randomBytes(6).toString("hex")}`;
    mkdirSync(this.home, { recursive: true });
    // Layers may hold set-user-ID programs, which no other user of the host may reach.
    mkdirSync(this.path(name), { recursive: true, mode: 0o700 });
    return name;
  }

  /** Fills `cache/KEY` unless it is there. It appears whole or not at all, and is made once at a time. */
  async publish(key: string, by: Requester, fill: (draft: string) => Promise<void>): Promise<string> {
    const name = `cache/${key}`;
    if (existsSync(this.path(name))) {
      // `prune` goes by the last use.
      utimesSync(this.path(name), new Date(), new Date());
      return name;
    }
    await mkdir(this.home, { recursive: true });
    await mkdir(this.path("cache"), { recursive: true, mode: 0o700 });
    const lock = await this.services.locks.acquire({
      path: this.path(`locks/${key}.lock`),
      purpose: `making ${key}`,
      timeoutSec: LOCK_TIMEOUT_SEC,
      signal: by.signal,
      onWait: (holder) => by.onLog?.(`Waiting for ${holder}\n`),
    });
    try {
      if (existsSync(this.path(name))) return name;
      const draft = this.makeRunFolder(by.runId, "draft");
      const made = fill(this.path(draft)).then(() => rename(this.path(draft), this.path(name)));
      await made.catch(async (error: unknown) => {
        await this.remove(draft);
        if (codeOf(error) !== "ENOTEMPTY" || !existsSync(this.path(name))) throw error;
      });
      return name;
    } finally {
      await lock.release();
    }
  }

  /** The layer is renamed first, so that no sandbox ever starts on half of it. */
  async unpublish(name: string): Promise<void> {
    const pruned = `cache/pruned-${randomBytes(6).toString("hex")}`;
    await rename(this.path(name), this.path(pruned));
    await this.remove(pruned);
  }

  /** Sandboxes mount only in their own namespaces, and neither way of removing would enter a mount anyway. */
  async remove(name: string): Promise<void> {
    const { host } = this;
    const path = this.path(name);
    if (!existsSync(path)) return;
    try {
      await Folder.open(dirname(path), host.isRoot ? null : host.uid).use((parent) =>
        parent.remove(basename(path)),
      );
    } catch {
      // Slower to start, but it copes with any depth, and with another process removing the same files.
      await runAsOwner(host, host.programs.rm, ["-rf", "--one-file-system", "--", path]);
    }
  }
}
