import { existsSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { pack } from "tar-stream";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { unpackDownload } from "./unpack.js";

const folder = { name: "src/", type: "directory" };
const file = (name, content = "x") => ({ name, content });

function tarOf(entries) {
  const tar = pack();
  for (const { content, ...header } of entries) tar.entry(header, content);
  tar.finalize();
  return buffer(tar);
}

function inChunks(bytes, size) {
  const count = Math.ceil(bytes.length / size);
  return Readable.from(Array.from({ length: count }, (_, i) => bytes.subarray(i * size, (i + 1) * size)));
}

function requestFor(changes = {}) {
  const caps = { maxFileBytes: 1e6, oversize: "skip", maxTotalBytes: 1e7, maxFiles: 1000 };
  return { source: "/src", target: join(tempFolder(), "in/out"), ...caps, ...changes };
}

function filesIn(target) {
  const names = existsSync(target) ? readdirSync(target, { recursive: true }) : [];
  const files = names.filter((name) => statSync(join(target, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(target, name), "utf8")]));
}

async function unpack(entries, changes = {}, chunkSize = 700) {
  const request = requestFor(changes);
  const result = await unpackDownload(inChunks(await tarOf(entries), chunkSize), request);
  return { ...result, target: request.target };
}

describe("unpackDownload", () => {
  it("takes regular files and hard links, without setuid bits, and lists the rest", async () => {
    const { target, ...result } = await unpack([
      folder,
      { ...file("src/d/é a", "one"), mode: 0o6777 },
      file("src/empty", ""),
      { name: "src/hard", type: "link", linkname: "src/d/é a" },
      { name: "src/soft", type: "symlink", linkname: "/etc/passwd" },
      { name: "src/out", type: "link", linkname: "/etc/passwd" },
      { name: "src/pipe", type: "fifo" },
    ]);
    expect(filesIn(target)).toEqual({ "d/é a": "one", empty: "", hard: "one" });
    expect(statSync(join(target, "hard")).mode & 0o7122).toBe(0o100);
    const omitted = ["soft", "out", "pipe"].map((path) => ({ path, reason: "not-regular" }));
    expect(result).toEqual({ found: "folder", files: 3, omitted });
  });

  it.each(["src/../../escaped", "other/escaped", "/escaped", "srcs/escaped"])("refuses %s", async (name) => {
    const request = requestFor();
    const tar = inChunks(await tarOf([folder, file(name)]), 512);
    await expect(unpackDownload(tar, request)).rejects.toMatchObject({ kind: "download-failed" });
    expect(filesIn(join(request.target, "../.."))).toEqual({});
  });

  it("leaves out a skipped folder with its content, however large", async () => {
    const skip = (path, isFolder) => isFolder && path === "a";
    const entries = [folder, file("src/a/b/c", "x".repeat(300_000)), file("src/ab")];
    const { target, omitted } = await unpack(entries, { skip });
    expect([filesIn(target), omitted]).toEqual([{ ab: "x" }, []]);
  });

  it("lists 100 omissions and one for the totals", async () => {
    const large = Array.from({ length: 120 }, (_, i) => file(`src/large${i}`, "xxx"));
    const entries = [folder, ...large, file("src/a", "xx"), file("src/b", "xx"), file("src/c", "xx")];
    const { files, omitted } = await unpack(entries, { maxFileBytes: 2, maxTotalBytes: 3 });
    expect([files, omitted.length, omitted.at(-1)]).toEqual([1, 101, { path: "b", reason: "total" }]);
  });

  it("keeps nothing under a link in an exact copy", async () => {
    const entries = [
      folder,
      { name: "src/bin", type: "symlink", linkname: "/usr/bin" },
      file("src/bin/python3"),
    ];
    const { exact, omitted } = await unpack(entries, { exactCopy: join(tempFolder(), "exact") });
    expect(exact.entries.map(({ path }) => path)).toEqual(["", "bin"]);
    expect(omitted).toEqual([{ path: "bin/python3", reason: "not-regular" }]);
  });

  it.runIf(existsSync("/dev/full")).each([1, 100_000])(
    "rejects on a full disk, at a file of %i bytes",
    async (size) => {
      const attempt = unpack([folder, file("src/a", "x".repeat(size))], { exactCopy: "/dev/full" });
      await expect(attempt).rejects.toMatchObject({ code: "ENOSPC" });
    },
  );

  it("caps empty folders", async () => {
    const folders = ["a", "b", "c"].map((name) => ({ ...folder, name: `src/${name}/` }));
    const { target } = await unpack([folder, ...folders], { maxFiles: 2 });
    expect(readdirSync(target)).toEqual(["a", "b"]);
  });

  it("leaves out a name that the host cannot hold", async () => {
    const { target, omitted } = await unpack([folder, file(`src/${"n".repeat(300)}`), file("src/a")]);
    expect([filesIn(target), omitted.map(({ reason }) => reason)]).toEqual([{ a: "x" }, ["bad-name"]]);
  });

  it("cuts a file to its start and end within the cap, and counts what it cut", async () => {
    const sizes = [fc.nat(3000), fc.integer({ min: 40, max: 2000 }), fc.integer({ min: 1, max: 900 })];
    const property = fc.asyncProperty(...sizes, async (size, maxFileBytes, chunkSize) => {
      const content = Array.from({ length: size }, (_, i) => i)
        .join()
        .slice(0, size);
      const { target } = await unpack([file("src", content)], { maxFileBytes, oversize: "cut" }, chunkSize);
      const text = readFileSync(target, "utf8");
      if (size <= maxFileBytes) return void expect(text).toBe(content);
      const [head, cut, tail] = text.split(/\n\[benchgate cut (\d+) bytes\]\n/);
      expect(text.length).toBeLessThanOrEqual(maxFileBytes);
      expect(Math.min(head.length, tail.length)).toBeGreaterThan(maxFileBytes / 2 - 20);
      expect([head, tail]).toEqual([content.slice(0, head.length), content.slice(head.length + Number(cut))]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it("fails on a tar that breaks off anywhere, and leaves no short file", async () => {
    const content = "x".repeat(1500);
    const whole = await tarOf([folder, file("src/a", content), file("src/b", content)]);
    for (let length = 0; length < whole.length; length += 128) {
      const request = requestFor();
      const attempt = unpackDownload(inChunks(whole.subarray(0, length), 400), request);
      await expect(attempt).rejects.toMatchObject({ kind: "download-failed", owner: "infrastructure" });
      expect(Object.values(filesIn(request.target)).filter((text) => text !== content)).toEqual([]);
    }
  });

  it.each([512, 1200])("rejects with the signal's reason when stalled after %i bytes", async (length) => {
    const controller = new AbortController();
    const request = requestFor({ signal: controller.signal });
    const tar = new PassThrough();
    tar.write((await tarOf([folder, file("src/a", "x".repeat(2000))])).subarray(0, length));
    const attempt = unpackDownload(tar, request);
    await expect.poll(() => existsSync(request.target), { timeout: 30_000 }).toBe(true);
    controller.abort(new Error("enough"));
    await expect(attempt).rejects.toThrow(/^enough$/);
    expect(filesIn(request.target)).toEqual({});
  });
});
