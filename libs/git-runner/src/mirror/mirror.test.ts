import { once } from "node:events";
import { readdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { tempFolder, writeFiles } from "#test/files";
import { makeUpstream } from "#test/git";
import { benchmark, changedPaths, dropBlob, exported, mirrorIn, open, task } from "../../test/change.js";
import { script } from "../../test/process.js";
import { serve } from "../../test/server.js";
import { createLocks } from "../index.js";

const objectTypes = (home) =>
  mirrorIn(home)
    .git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
    .split("\n")
    .filter(Boolean);
const blobsIn = (home) => objectTypes(home).filter((type) => type === "blob").length;
const instructionOf = async (change) => (await exported(change, "tasks/a")).files["tasks/a/instruction.md"];

describe("the mirror of a URL", () => {
  it("gets no blob to list the changed tasks, and a task's own in one request, once", async () => {
    const { upstream } = benchmark();
    const data = Object.fromEntries([...Array(200).keys()].map((n) => [`tasks/a/data/${n}`, `row ${n}`]));
    upstream.openPullRequest(1, data);
    const [server, home] = [await serve(upstream), tempFolder()];
    const change = await open(server.url, { home });
    expect(await changedPaths(change)).toEqual(["tasks/a"]);
    expect([server.fetches, blobsIn(home)]).toEqual([1, 0]);
    expect((await exported(change, "tasks/a")).files).toEqual({ ...task("tasks/a"), ...data });
    expect([server.fetches, blobsIn(home)]).toEqual([2, 203]);
    await exported(open(server.url, { home }), "tasks/a");
    expect(server.fetches).toBe(2);
  });

  it("gets every task's Dockerfile in one request when a base image changes", async () => {
    const paths = [...Array(20).keys()].map((n) => `tasks/t${n}`);
    const upstream = makeUpstream(Object.assign({}, ...paths.map((path) => task(path, "base"))));
    upstream.openPullRequest(1, { "base.Dockerfile": "FROM debian\n" });
    const server = await serve(upstream);
    const images = { base: { build: { dockerfile: "base.Dockerfile", context: "." } } };
    expect(await changedPaths(open(server.url), images)).toEqual(paths.sort());
    expect(server.fetches).toBe(3);
  });

  it("gets only the blobs that the user's clone lacks, and outlives that clone", async () => {
    const { upstream } = benchmark();
    const [server, clone, home] = [await serve(upstream), upstream.clone({ depth: 1 }), tempFolder()];
    clone.git("remote", "set-url", "origin", server.url);
    expect(await instructionOf(open(clone, { home }))).toBe("New.\n");
    expect(blobsIn(home)).toBe(1);
    rmSync(clone.path, { recursive: true });
    expect(await instructionOf(open(server.url, { home }))).toBe("New.\n");
    expect(blobsIn(home)).toBe(3);
  });

  it.each([
    ["ignores filters", { filters: false }, {}],
    ["rejects filters", {}, { "uploadpackfilter.allow": "false" }],
    ["gives no blob by its id", { protocol: 0 }, {}],
  ])("works with a server that %s", async (_, options, settings) => {
    const { upstream } = benchmark();
    for (const setting of Object.entries(settings)) upstream.git("config", ...setting);
    const [{ url }, home] = [await serve(upstream, options), tempFolder()];
    expect(await instructionOf(open(url, { home }))).toBe("New.\n");
    upstream.openPullRequest(1, { "tasks/a/instruction.md": "Newer.\n" });
    expect(await instructionOf(open(url, { home }))).toBe("Newer.\n");
  });

  it("works with a server that has stopped filtering", async () => {
    const rows = [...Array(2000).keys()].join("\n");
    const upstream = makeUpstream({ "tasks/a/instruction.md": rows });
    upstream.openPullRequest(1, task("tasks/b"));
    const [{ url }, home] = [await serve(upstream), tempFolder()];
    await open(url, { home });
    upstream.git("config", "uploadpack.allowFilter", "false");
    upstream.openPullRequest(1, { "tasks/a/instruction.md": `${rows}!` });
    expect(await instructionOf(open(url, { home }))).toBe(`${rows}!`);
  });

  it("keeps a gate on its commit when the pull request is force-pushed", async () => {
    const { upstream } = benchmark();
    const [{ url }, home] = [await serve(upstream), tempFolder()];
    const first = await open(url, { home });
    upstream.openPullRequest(1, { "tasks/a/instruction.md": "Forced.\n" });
    expect(await instructionOf(open(url, { home }))).toBe("Forced.\n");
    expect(await instructionOf(first)).toBe("New.\n");
  });

  it("gives four processes at once their own pull requests", async () => {
    const upstream = makeUpstream();
    const heads = [1, 2, 3, 4].map((pr) => upstream.openPullRequest(pr, task(`tasks/t${pr}`)));
    const [{ url }, home, start] = [await serve(upstream), tempFolder(), gateScript()];
    const gates = [1, 2, 3, 4].map((pr) => start(url, home, String(pr), tempFolder()));
    await Promise.all(gates.map(({ exited }) => exited));
    expect(gates.map(({ output }) => output())).toEqual(heads.map((sha, n) => `${sha} tasks/t${n + 1}\n`));
  });

  it("serves the next gate at once after a SIGKILL, while the killed gate's git still runs", async () => {
    const { upstream } = benchmark();
    const start = gateScript();
    for (const fatalFetch of [1, 2]) {
      const [server, home] = [await serve(upstream), tempFolder()];
      let letOrphanGo;
      server.beforeFetch = async () => {
        if (server.fetches === fatalFetch) await new Promise((resolve) => (letOrphanGo = resolve));
      };
      const gate = start(server.url, home, "1", tempFolder());
      await vi.waitUntil(() => letOrphanGo, 60_000);
      await gate.kill();
      const change = await open(server.url, { home, lockTimeoutSec: 0 });
      letOrphanGo();
      expect(await instructionOf(change)).toBe("New.\n");
      expect(readdirSync(mirrorIn(home).path)).not.toContain("incoming");
    }
  });

  it("mends itself when half-made, and minds no stale lock file", async () => {
    const { upstream } = benchmark();
    const [{ url }, home] = [await serve(upstream), tempFolder()];
    await open(url, { home });
    const { path } = mirrorIn(home);
    const locks = readdirSync(join(path, "refs/tips")).map((name) => [`refs/tips/${name}.lock`, ""]);
    const stale = {
      "config.lock": "",
      "packed-refs.lock": "",
      "shallow.lock": "",
      ...Object.fromEntries(locks),
    };
    for (const damage of [stale, { HEAD: null, config: "[co" }, { objects: null }, { refs: null }]) {
      writeFiles(path, damage);
      const text = `After ${Object.keys(damage)[0]}`;
      upstream.openPullRequest(1, { "tasks/a/instruction.md": text });
      expect(await instructionOf(open(url, { home }))).toBe(text);
    }
  });

  it("merges its packs when they are many, under a gate that is reading them", async () => {
    const { upstream } = benchmark();
    const [server, home] = [await serve(upstream), tempFolder()];
    const first = await open(server.url, { home });
    await instructionOf(first);
    const mirror = mirrorIn(home);
    const blobs = [...Array(60).keys()].map((n) => `blob\ndata <<END\n${n}\nEND\ncheckpoint\n`);
    mirror.pipe(blobs.join(""), "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet");
    upstream.openPullRequest(1, { "tasks/a/instruction.md": "Later.\n" });
    expect(await instructionOf(open(server.url, { home }))).toBe("Later.\n");
    expect(mirror.git("count-objects", "-v")).toContain("packs: 3\n");
    server.close();
    expect(await instructionOf(first)).toBe("New.\n");
  });

  it("ends git when the signal fires, and frees its lock", async () => {
    const [server, home] = [await serve(benchmark().upstream), tempFolder()];
    const stop = new AbortController();
    let hungUp;
    server.beforeFetch = async (response) => {
      hungUp = once(response, "close");
      stop.abort(new Error("interrupted"));
      await hungUp;
    };
    await expect(open(server.url, { home, signal: stop.signal })).rejects.toThrow("interrupted");
    await hungUp;
    server.beforeFetch = async () => {};
    expect(await changedPaths(open(server.url, { home, lockTimeoutSec: 0 }))).toEqual(["tasks/a"]);
  });

  it("says who holds its lock, and times out", async () => {
    const [{ url }, home] = [await serve(benchmark().upstream), tempFolder()];
    await open(url, { home });
    const path = join(home, "locks", `${basename(mirrorIn(home).path, ".git")}.lock`);
    const lock = await createLocks().tryAcquire(path, "gate of pull request 7");
    const onNotice = vi.fn();
    await expect(open(url, { home, lockTimeoutSec: 0, onNotice })).rejects.toMatchObject({
      kind: "lock-timeout",
    });
    expect(onNotice).toHaveBeenCalledWith(expect.stringContaining("gate of pull request 7"));
    await lock!.release();
  });
});

describe("the mirror of a repository on this machine", () => {
  it("copies nothing, and survives its garbage collection and its replacement", async () => {
    const [{ upstream }, home] = [benchmark(), tempFolder()];
    expect(await instructionOf(open(upstream, { home }))).toBe("New.\n");
    expect(objectTypes(home)).toEqual([]);

    upstream.openPullRequest(1, { "tasks/a/instruction.md": "Forced.\n" });
    upstream.git("gc", "--quiet", "--prune=now");
    expect(await instructionOf(open(upstream, { home }))).toBe("Forced.\n");

    const other = makeUpstream();
    other.openPullRequest(1, { "tasks/a/instruction.md": "Replaced.\n" });
    rmSync(upstream.path, { recursive: true });
    renameSync(other.path, upstream.path);
    expect(await instructionOf(open(upstream, { home }))).toBe("Replaced.\n");
  });
});

describe("a repository that lacks a blob", () => {
  it("fails only the task that needs it, naming the file, however it is reached", async () => {
    const upstream = makeUpstream({ ...task("tasks/a"), ...task("tasks/b"), "tasks/b/big.csv": "1,2,3\n" });
    upstream.openPullRequest(1, { "tasks/a/instruction.md": "New.\n", "tasks/b/instruction.md": "Too.\n" });
    dropBlob(upstream, "main:tasks/b/big.csv");
    const clone = makeUpstream().clone({ upstream });
    expect(() => clone.git("fetch", "upstream")).toThrow();
    const { url } = await serve(upstream);
    for (const repo of [url, upstream, `file://${upstream.path}`, clone]) {
      const change = await open(repo);
      expect(await changedPaths(change)).toEqual(["tasks/a", "tasks/b"]);
      await expect(exported(change, "tasks/b")).rejects.toMatchObject({
        owner: "infrastructure",
        kind: "blob-missing",
        message: expect.stringContaining("content of tasks/b/big.csv."),
      });
      expect(await instructionOf(change)).toBe("New.\n");
      if (repo === upstream) rmSync(join(upstream.path, "config"));
    }
  });
});

function gateScript() {
  return script(`
    const [repo, home, pr, root] = process.argv.slice(2);
    const source = new runner.GitRunner({ home, env: process.env, locks: runner.createLocks() });
    const change = await source.open({
      repo, target: { pr: Number(pr) }, base: null, remote: null,
      lockTimeoutSec: 100, signal: new AbortController().signal, onNotice() {},
    });
    const layout = { tasksDir: "tasks", images: {} };
    for (const { path } of (await change.changedTasks(layout)).tasks) {
      await change.exportTask(path, layout, root);
      console.log(change.headSha, path);
    }
  `);
}
