import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { shortHash } from "@benchgate/downloads";
import type { Services } from "@benchgate/registry";
import { ifExists, writeFileAtomic } from "@benchgate/task";
import pLimit from "p-limit";
import type { Git } from "../git/git.js";
import { OFFLINE } from "../git/repository.js";

/** Git sees a pack once it has an index, so those go last. */
const OBJECT_FILES = [/^[0-9a-f]{2}\/[0-9a-f]+$/, /^pack\/pack-.*\.(pack|promisor)$/, /^pack\/pack-.*\.idx$/];
const MAX_SMALL_PACKS = 50;
const SMALL_PACK_BYTES = 16 * 1024 * 1024;

/** An empty repository that reads the mirror's objects. Git writes here, never in the mirror. */
export interface Scratch {
  path: string;
  env: Record<string, string>;
}

/** Who takes the mirror's lock, and how they wait for it. */
export interface MirrorUser {
  /** Shown to others who wait. */
  purpose: string;
  lockTimeoutSec: number;
  signal: AbortSignal;
  onNotice: (message: string) => void;
}

/**
 * Our bare repository for one remote. Finished files move into it by rename, under its lock, so it is
 * whole at every moment, and a git that outlives a killed gate cannot touch it. It records nothing about
 * the repositories that it borrows from, so nothing that happens to them can break it.
 */
export class Mirror {
  private readonly oneAtATime = pLimit(1);

  private constructor(
    readonly path: string,
    private readonly hash: "sha1" | "sha256",
    private readonly services: Services,
    private readonly user: MirrorUser,
  ) {}

  /** `anySha` tells which hash the remote uses. */
  static async open(label: string, anySha: string, services: Services, user: MirrorUser): Promise<Mirror> {
    const hash = anySha.length === 64 ? "sha256" : "sha1";
    const stem = basename(label, ".git").replace(/\W+/g, "_").slice(0, 40);
    const path = resolve(services.home, "mirrors", `${stem}-${shortHash(`${hash} ${label}`)}.git`);
    const mirror = new Mirror(path, hash, services, user);
    await mirror.locked(() => mirror.layOut(path));
    return mirror;
  }

  /** A git that reads the mirror's objects, and those in the `borrowed` repositories. */
  reader(git: Git, borrowed: readonly string[] = []): Git {
    return git.with({ GIT_DIR: this.path, ...alternates(borrowed), ...OFFLINE });
  }

  /** Runs `work` under the lock. */
  change<T>(work: (scratch: Scratch) => Promise<T>): Promise<T> {
    return this.locked(async () => {
      const incoming = join(this.path, "incoming");
      await mkdir(incoming, { recursive: true });
      const path = await mkdtemp(`${incoming}/`);
      await this.layOut(path);
      return work({ path, env: { GIT_DIR: path, ...alternates([this.path]) } });
    });
  }

  /** Moves the scratch's objects in. */
  async keepObjects(scratch: Scratch): Promise<void> {
    const names = await readdir(join(scratch.path, "objects"), { recursive: true });
    for (const pattern of OBJECT_FILES) {
      for (const name of names.filter((candidate) => pattern.test(candidate))) {
        await moveFile(join(scratch.path, "objects", name), join(this.path, "objects", name));
      }
    }
  }

  /** Lets the next fetch tell the server what we have. A gate reads by SHA, never by these refs. */
  async keepTip(scratch: Scratch, ref: string, sha: string): Promise<void> {
    const draft = join(scratch.path, "tip");
    await writeFile(draft, `${sha}\n`);
    await moveFile(draft, join(this.path, "refs", "tips", shortHash(ref)));
  }

  /** A fetch fails on a tip whose commit is gone, as after someone cleared the objects to free space. */
  async dropBrokenTips(git: Git): Promise<void> {
    const folder = join(this.path, "refs", "tips");
    const tips = new Map<string, string>();
    for (const name of (await ifExists(readdir(folder))) ?? []) {
      tips.set(name, (await readFile(join(folder, name), "utf8")).trim());
    }
    const gone = new Set(await lacking(this.reader(git), tips.values()));
    for (const [name, sha] of tips) {
      if (sha === "" || gone.has(sha)) await rm(join(folder, name));
    }
  }

  /** Each fetch adds a pack, and git slows down with their number. No object is dropped: a gate may be reading it. */
  async mergeSmallPacks(git: Git, scratch: Scratch): Promise<void> {
    const folder = join(this.path, "objects", "pack");
    const packs = (await readdir(folder)).flatMap((name) => /^(pack-.*)\.idx$/.exec(name)?.[1] ?? []);
    if (packs.length <= MAX_SMALL_PACKS) return;
    const small: string[] = [];
    for (const pack of packs) {
      const stats = await ifExists(stat(join(folder, `${pack}.pack`)));
      if (stats && stats.size < SMALL_PACK_BYTES) small.push(pack);
    }
    if (small.length <= MAX_SMALL_PACKS) return;

    const indexes = await Promise.all(small.map((pack) => readFile(join(folder, `${pack}.idx`))));
    const writer = git.with(scratch.env);
    let oids = "";
    for (const index of indexes) {
      oids += `${await writer.text(["show-index"], index)}\n`.replace(/^\d+ (\w+).*$/gm, "$1");
    }
    const prefix = join(scratch.path, "objects", "pack", "pack");
    const merged = await writer.lines(["pack-objects", "--quiet", "--window=0", prefix], oids);
    // The mark tells git that the blobs which the pack's trees name may be absent.
    for (const name of merged) await writeFile(`${prefix}-${name}.promisor`, "");
    await this.keepObjects(scratch);
    for (const pack of small.filter((name) => !merged.includes(name.slice("pack-".length)))) {
      for (const suffix of ["idx", "pack", "promisor"])
        await rm(join(folder, `${pack}.${suffix}`), { force: true });
    }
  }

  private locked<T>(work: () => Promise<T>): Promise<T> {
    const { purpose, lockTimeoutSec, signal, onNotice } = this.user;
    return this.oneAtATime(async () => {
      const lock = await this.services.locks.acquire({
        path: resolve(this.services.home, "locks", `${basename(this.path, ".git")}.lock`),
        purpose,
        timeoutSec: lockTimeoutSec,
        signal,
        onWait: (holder) => onNotice(`Waiting for the mirror, which is held by ${holder}.`),
      });
      try {
        return await work();
      } finally {
        // A killed gate's git may still be writing in there. The next holder then sweeps the rest.
        await rm(join(this.path, "incoming"), { recursive: true, force: true }).catch(() => undefined);
        await lock.release();
      }
    });
  }

  /** Unlike `git init`, this takes no lock files and no templates, and mends what a crash left half-made. */
  private async layOut(path: string): Promise<void> {
    await mkdir(join(path, "objects", "pack"), { recursive: true });
    await mkdir(join(path, "refs"), { recursive: true });
    const files = {
      config: `[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = ${this.hash}\n`,
      HEAD: "ref: refs/heads/unborn\n",
    };
    for (const [name, content] of Object.entries(files)) {
      const file = join(path, name);
      if ((await ifExists(readFile(file, "utf8"))) !== content) await writeFileAtomic(file, content);
    }
  }
}

/** Those of `oids` that `git` does not have. */
export async function lacking(git: Git, oids: Iterable<string>): Promise<string[]> {
  const input = [...new Set(oids)].map((oid) => `${oid}\n`).join("");
  if (input === "") return [];
  const lines = await git.lines(["cat-file", "--buffer", "--batch-check=%(objectname)"], input);
  return lines.flatMap((line) => /^(\w+) missing$/.exec(line)?.[1] ?? []);
}

export async function moveFile(from: string, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  await rename(from, to);
}

function alternates(gitDirs: readonly string[]): Record<string, string> {
  const quoted = gitDirs.map((gitDir) => `"${join(gitDir, "objects").replace(/["\\]/g, "\\$&")}"`);
  return { GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted.join(":") };
}
