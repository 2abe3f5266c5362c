import assert from "node:assert/strict";
import { lstat, readFile, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { DownloadRequest, DownloadResult } from "@benchgate/registry";
import { ifExists, sha256 } from "@benchgate/task";
import { assertAborted, linesOf } from "./assertions.js";
import { type Fixture, WORK, defineCase } from "./case.js";

interface Prepared {
  printed: string[];
  download: (
    path: string,
    changes?: Partial<DownloadRequest>,
  ) => Promise<DownloadResult & { target: string }>;
}

/** Runs a script in a new sandbox. Each download then goes to a new place on the host. */
async function prepare(fixture: Fixture, script: string): Promise<Prepared> {
  const sandbox = await fixture.start();
  const caps = { maxFileBytes: 1e8, oversize: "skip", maxTotalBytes: 1e8, maxFiles: 1000 } as const;
  return {
    printed: await linesOf(sandbox, script),
    async download(path, changes = {}) {
      const target = join(await fixture.folder(), "new parent", "target");
      const result = await sandbox.download({ source: `${WORK}/${path}`, target, ...caps, ...changes });
      return { ...result, target };
    },
  };
}

async function listing(folder: string): Promise<string[]> {
  return (await readdir(folder, { recursive: true })).sort();
}

function omissions({ omitted }: DownloadResult): string[] {
  return omitted.map(({ path, reason }) => `${path}: ${reason}`).sort();
}

export const downloadCases = [
  defineCase(
    "download: a file or a folder arrives whole, with hard links but no setuid bit",
    async (fixture) => {
      const { printed, download } = await prepare(
        fixture,
        `mkdir -p 'out/a é' out/void out/skipped; head -c 12000000 /dev/urandom >'out/a é/lar ge*'
      : >out/empty; : >out/skipped/file; echo one >out/one; chmod 6700 out/one; ln out/one out/two
      sha256sum <'out/a é/lar ge*'`,
      );
      const file = await download("out/a é/lar ge*");
      assert.deepEqual([file.found, file.files, file.omitted], ["file", 1, []]);
      assert.deepEqual([`${sha256(await readFile(file.target))}  -`], printed);

      const { target, ...result } = await download("out", { skip: (path, dir) => dir && path === "skipped" });
      assert.deepEqual(result, { found: "folder", files: 4, omitted: [] });
      assert.deepEqual(await listing(target), ["a é", "a é/lar ge*", "empty", "one", "two", "void"]);
      for (const name of ["one", "two"]) {
        assert.equal(await readFile(join(target, name), "utf8"), "one\n");
        assert.equal((await lstat(join(target, name))).mode & 0o7000, 0);
      }
    },
  ),

  defineCase("download: a missing source is nothing, and an abort rejects", async (fixture) => {
    const { download } = await prepare(fixture, ": >file");
    for (const path of ["missing", "missing/below", "file/below"]) {
      const { target, ...result } = await download(path);
      assert.deepEqual(result, { found: "nothing", files: 0, omitted: [] }, path);
      assert.equal(await ifExists(lstat(target)), null);
    }
    const signal = AbortSignal.abort(new Error("Enough"));
    await assertAborted(download("file", { signal }), signal);
  }),

  defineCase("download: links and FIFOs under the source are left out", async (fixture) => {
    const { download } = await prepare(
      fixture,
      "mkdir out; : >out/file; ln -s /etc/passwd out/link; ln -s /etc out/folder; mkfifo out/pipe",
    );
    const result = await download("out");
    assert.deepEqual(await listing(result.target), ["file"]);
    assert.deepEqual(omissions(result), ["folder: not-regular", "link: not-regular", "pipe: not-regular"]);
  }),

  defineCase("download: a source that is a link or a FIFO is not read", async (fixture) => {
    const { download } = await prepare(
      fixture,
      "mkdir real; : >real/file; ln -s /etc/passwd to-file; ln -s real to-folder; mkfifo pipe",
    );
    for (const path of ["to-file", "to-folder", "pipe"]) {
      const { found, files, target } = await download(path);
      assert.deepEqual([found, files, await ifExists(lstat(target))], ["other", 0, null], path);
    }
  }),

  defineCase("download: the caps on a file, on all bytes and on the count hold", async (fixture) => {
    const { download } = await prepare(
      fixture,
      `mkdir sizes many; seq 100000 >sizes/log; head -c 1000 sizes/log >sizes/fits
      for name in a b c d e; do printf 0123456789 >many/$name; done`,
    );
    const skipped = await download("sizes", { maxFileBytes: 1000 });
    assert.deepEqual([await listing(skipped.target), omissions(skipped)], [["fits"], ["log: too-large"]]);

    const cut = await download("sizes", { maxFileBytes: 1000, oversize: "cut" });
    const log = await readFile(join(cut.target, "log"), "utf8");
    assert.deepEqual([cut.files, omissions(cut)], [2, ["log: cut"]]);
    assert.match(log, /^1\n2\n[^]*cut[^]*\n99999\n100000\n$/);
    assert.ok(log.length <= 1000, `${log.length} bytes arrived`);

    for (const cap of [{ maxFiles: 2 }, { maxTotalBytes: 29 }]) {
      const { files, omitted, target } = await download("many", cap);
      const reasons = omitted.map(({ reason }) => reason);
      assert.deepEqual([files, (await listing(target)).length, reasons], [2, 2, ["total"]]);
    }
  }),
];
