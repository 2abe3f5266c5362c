import { readFileSync, statSync } from "node:fs";
import type { SandboxProvider } from "@benchgate/registry";
import { infrastructureError, type BenchgateError } from "@benchgate/task";
import { freeMbOf, FULL_DISK_MB } from "./space.js";

/** Looks come so often that a fast disk cannot fill between two of them, within these bounds. */
const FAST_MB_PER_MS = 4;
const LOOK_MS = { least: 2, most: 250 };

/** Lines of /proc/mounts for the file systems that an engine may keep its containers on. */
const WRITABLE_DISK = /^\S+ (?!\/(?:boot|dev|run|sys)[/ ])(\S+) (?:btrfs|ext[34]|f2fs|tmpfs|xfs|zfs) rw/gm;

interface Disk {
  folder: string;
  freeMb: number;
  /** How fast the free space fell between the last two looks. */
  fallMbPerMs: number;
  lookedAt: number;
  fullAt: number;
}

/**
 * Notices a disk that is full at any time during a trial, even if the trial then frees the space. Writes fail
 * meanwhile, which must not count against the submission or the task.
 */
export class DiskWatch {
  /** By device. */
  readonly #disks = new Map<number, Disk>();
  #trials = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Watches until the result is called, which gives an error if a disk of these folders or the provider's filled. */
  begin(
    folders: readonly string[],
  ): (provider: SandboxProvider | undefined) => Promise<BenchgateError | null> {
    // An engine is slow to say where it writes, so every disk is watched, and it is asked once one has filled.
    for (const folder of [...(this.#disks.size === 0 ? mountedDisks() : []), ...folders]) {
      const device = deviceOf(folder);
      if (device === undefined) continue;
      const known = this.#disks.get(device);
      // The folder that stood for a disk may have been removed.
      if (known && known.freeMb !== Infinity) continue;
      this.#disks.set(device, {
        folder,
        freeMb: 0,
        fallMbPerMs: 0,
        lookedAt: 0,
        fullAt: known?.fullAt ?? -1,
      });
    }
    const since = performance.now();
    this.#trials += 1;
    this.#look();
    return async (provider) => {
      this.#trials -= 1;
      this.#look();
      const filled = [...this.#disks].filter(([, { fullAt }]) => fullAt >= since).map(([device]) => device);
      if (filled.length === 0) return null;
      const machine = await Promise.resolve(provider?.machine?.()).catch(() => undefined);
      const used = [...folders, ...(machine?.folders ?? [])];
      const folder = used.find((each) => filled.includes(deviceOf(each) ?? NaN));
      if (folder === undefined) return null;
      const message = `The disk of ${folder} filled up during the trial. Free some space, as with benchgate prune, and run again.`;
      return infrastructureError("disk-full", message);
    };
  }

  #look(): void {
    clearTimeout(this.#timer);
    const now = performance.now();
    let leastMb = Infinity;
    for (const disk of this.#disks.values()) {
      const freeMb = freeMbOf(disk.folder);
      const passedMs = now - disk.lookedAt;
      // Space that was running out, and is back, may have run out in between.
      const turned = disk.lookedAt > 0 && disk.freeMb >= FULL_DISK_MB && freeMb > disk.freeMb;
      const lowestMb = turned ? disk.freeMb - disk.fallMbPerMs * passedMs : freeMb;
      if (lowestMb < FULL_DISK_MB) disk.fullAt = now;
      disk.fallMbPerMs = Math.max(0, disk.freeMb - freeMb) / Math.max(passedMs, LOOK_MS.least);
      disk.freeMb = freeMb;
      disk.lookedAt = this.#trials > 0 ? now : 0;
      // A disk that stays full, such as one that trials do not use, needs no close watch.
      if (freeMb >= FULL_DISK_MB) leastMb = Math.min(leastMb, freeMb);
    }
    if (this.#trials === 0) return;
    const waitMs = Math.min(LOOK_MS.most, Math.max(LOOK_MS.least, leastMb / FAST_MB_PER_MS / 2));
    this.#timer = setTimeout(() => this.#look(), waitMs).unref();
  }
}

function deviceOf(folder: string): number | undefined {
  try {
    return statSync(folder).dev;
  } catch {
    return undefined;
  }
}

function mountedDisks(): string[] {
  if (process.platform !== "linux") return [];
  return [...readFileSync("/proc/mounts", "utf8").matchAll(WRITABLE_DISK)].map(([, folder = ""]) => folder);
}
