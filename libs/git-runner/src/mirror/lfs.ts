import { join } from "node:path";
import { stat } from "node:fs/promises";
import { digestFile, ifExists, infrastructureError, tailOf } from "@benchgate/task";
import type { Git, Setting } from "../git/git.js";
import { SERVER } from "../git/remote.js";
import { lfsStoreOf, settingOf } from "../git/repository.js";
import { moveFile, type Scratch } from "./mirror.js";
import { nameFiles, type Objects } from "./objects.js";

export interface Pointer {
  path: string;
  sha256: string;
  size: number;
}

export const MAX_POINTER_BYTES = 1024;

const POINTER =
  /^version https:\/\/(?:git-lfs|hawser)\.github\.com\/spec\/v1\r?\n(?:ext-.*\r?\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;

export function pointerText(sha256: string, size: number): string {
  return `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256}\nsize ${size}\n`;
}

export function parsePointer(path: string, content: Buffer): Pointer | null {
  const [, sha256, size] = POINTER.exec(content.toString()) ?? [];
  return sha256 === undefined ? null : { path, sha256, size: Number(size) };
}

/** Where the content of Git LFS files is, and how to get more of it. */
export class Lfs {
  private readonly ownStore: string;

  /** `readConfig` gives the base's .lfsconfig. The head's is never read: it could name any server. */
  constructor(
    private readonly objects: Objects,
    private readonly readConfig: () => Promise<Buffer | null>,
  ) {
    this.ownStore = join(objects.mirror.path, "lfs", "objects");
  }

  /** A file on this machine that has the pointer's content, by its size and hash. */
  async copyOf(pointer: Pointer): Promise<string | null> {
    for (const store of [this.ownStore, ...this.objects.repositories.map(lfsStoreOf)]) {
      const path = pathIn(store, pointer);
      if ((await ifExists(stat(path)))?.size !== pointer.size) continue;
      if ((await digestFile(path)) === pointer.sha256) return path;
    }
    return null;
  }

  /** Downloads in one batch. It is no error if the servers say that they lack a file. */
  async download(pointers: readonly Pointer[]): Promise<void> {
    let wanted = pointers;
    let failure: string | undefined;
    for (const server of this.objects.servers) {
      if (wanted.length === 0) break;
      await requireGitLfs(server.git, wanted);
      const git = server.git.with({}, await this.endpointSettings(server.git));
      const { left, stderr } = await this.objects.mirror.change((scratch) =>
        this.downloadFrom(git, scratch, wanted),
      );
      if (left.some(({ sha256 }) => !isReportedAbsent(sha256, stderr)))
        failure ??= `${server.label}: ${stderr}`;
      wanted = left;
    }
    if (failure === undefined || wanted.length === 0) return;
    const message = `Cannot download ${nameFiles(wanted)} with Git LFS. Check the network and your credentials.`;
    throw infrastructureError("lfs-unreachable", `${message} From ${tailOf(failure)}`);
  }

  private async endpointSettings(git: Git): Promise<Setting[]> {
    if (settingOf(await git.settings(), "lfs.url") !== undefined) return [];
    const config = await this.readConfig();
    const url = config && (await git.ask(["config", "--file", "-", "--get", "lfs.url"], config));
    return url ? [["lfs.url", url]] : [];
  }

  private async downloadFrom(
    server: Git,
    scratch: Scratch,
    pointers: readonly Pointer[],
  ): Promise<{ left: Pointer[]; stderr: string }> {
    const storage = join(scratch.path, "lfs");
    const git = server.with({ ...scratch.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: "" }, [
      ["lfs.storage", storage],
      ["lfs.fetchRecentAlways", "false"],
    ]);
    // git-lfs fetches by commit, so it gets one that holds these pointers and nothing else.
    await git.text(["fast-import", "--quiet"], commitOf(pointers));
    const fetch = ["lfs", "fetch", "--include=", "--exclude=", SERVER, "refs/heads/wanted"];
    const { stderr } = await git.attempt(["-C", scratch.path, ...fetch]);
    const left: Pointer[] = [];
    for (const pointer of pointers) {
      const [downloaded, kept] = [pathIn(join(storage, "objects"), pointer), pathIn(this.ownStore, pointer)];
      await ifExists(moveFile(downloaded, kept));
      if (!(await ifExists(stat(kept)))) left.push(pointer);
    }
    return { left, stderr };
  }
}

async function requireGitLfs(git: Git, wanted: readonly Pointer[]): Promise<void> {
  if ((await git.ask(["lfs", "version"])) !== null) return;
  const message = `Git LFS holds ${nameFiles(wanted)}, and git-lfs is not installed. Install it and run again.`;
  throw infrastructureError("git-lfs-missing", message);
}

function isReportedAbsent(sha256: string, stderr: string): boolean {
  return stderr.split("\n").some((line) => line.includes(sha256) && /\[(404|410)\]/.test(line));
}

function pathIn(store: string, { sha256 }: Pointer): string {
  return join(store, sha256.slice(0, 2), sha256.slice(2, 4), sha256);
}

function commitOf(pointers: readonly Pointer[]): string {
  const files = pointers.map(({ sha256, size }) => {
    const text = pointerText(sha256, size);
    return `M 100644 inline ${sha256}\ndata ${text.length}\n${text}\n`;
  });
  return `commit refs/heads/wanted\ncommitter benchgate <> 0 +0000\ndata 0\n${files.join("")}`;
}
