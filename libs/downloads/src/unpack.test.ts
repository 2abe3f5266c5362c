import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { tarball } from "../test/archives.js";
import { unpackArchive } from "./unpack.js";

const file = (name, more = {}) => ({ name, content: "text", ...more });
const symlink = (name, linkname) => ({ name, linkname, type: "symlink" });

it("unpacks files and links for every user, without the stripped folder or special bits", async () => {
  const folder = tempFolder({
    archive: await tarball([
      file("./top/bin/run", { mode: 0o4700 }),
      file("top/data", { mode: 0o600 }),
      symlink("top/bin/soft", "../data"),
      { name: "top/hard", linkname: "top/data", type: "link" },
      { name: "top/pipe", type: "fifo" },
    ]),
  });
  const out = join(folder, "out");
  await unpackArchive(join(folder, "archive"), out, { strip: 1 });
  expect(readdirSync(out)).toEqual(["bin", "data", "hard"]);
  expect(["bin/soft", "hard"].map((name) => readFileSync(join(out, name), "utf8"))).toEqual(["text", "text"]);
  const modes = ["bin", "bin/run", "data"].map((name) => statSync(join(out, name)).mode & 0o7777);
  expect(modes).toEqual([0o755, 0o755, 0o644]);
});

it.each([
  ["a path that climbs", () => [file("a/../../escaped")]],
  ["an absolute path", (folder) => [file(join(folder, "escaped"))]],
  ["a link that climbs", () => [symlink("a", "../archive")]],
  ["an absolute link", (folder) => [symlink("a", folder)]],
  ["a path through a link", () => [symlink("a", "."), symlink("a/b", ".."), file("b/escaped")]],
  ["a hard link to a file outside", () => [{ name: "a", linkname: "../archive", type: "link" }]],
])("refuses %s", async (_, entries) => {
  const folder = tempFolder();
  const archive = join(tempFolder({ archive: await tarball(entries(folder)) }), "archive");
  await expect(unpackArchive(archive, join(folder, "out"))).rejects.toMatchObject({
    kind: "bad-archive",
    message: expect.stringMatching(/outside the folder|not a folder/),
  });
  expect(readdirSync(folder)).toEqual(["out"]);
});

it.each([0, 20, -30])("refuses an archive that is cut off at byte %i", async (end) => {
  const whole = await tarball([file("a", { content: Array.from({ length: 5000 }, (_, n) => n).join() })]);
  const folder = tempFolder({ archive: whole.subarray(0, end) });
  await expect(unpackArchive(join(folder, "archive"), join(folder, "out"))).rejects.toMatchObject({
    kind: "bad-archive",
  });
});

it.each([
  ["a path that climbs", 'z.writestr("../escaped", "a")', /invalid relative path/],
  ["a link that climbs", 'z.writestr(link, "../escaped")', /outside the folder/],
  ["a huge link", 'z.writestr(link, "a" * 5000)', /limit of 4096/],
  ["a huge path", 'z.writestr("a/" * 30000, "")', /limit of 4096/],
  ["a wrong size", 'z.writestr("a", "a"); z.filelist[0].file_size = 2', /not enough bytes/],
  ["too much in it", 'z.writestr("a", "a"); z.filelist[0].file_size = 33 << 30', /limit of 32 GiB/],
])("refuses a zip with %s", async (_, line, message) => {
  const folder = tempFolder();
  const script = `import zipfile
link = zipfile.ZipInfo("a"); link.external_attr = 0o120777 << 16
with zipfile.ZipFile("archive", "w", zipfile.ZIP_DEFLATED) as z: ${line}`;
  execFileSync("python3", ["-c", script], { cwd: folder });
  await expect(unpackArchive(join(folder, "archive"), join(folder, "out"))).rejects.toThrow(message);
  expect(readdirSync(folder)).toEqual(["archive", "out"]);
});

it("unpacks any entries inside its folder, or refuses them", async () => {
  const seen = { unpacked: 0, refused: 0 };
  const path = fc
    .array(fc.constantFrom("a", "b", "..", "."), { minLength: 1, maxLength: 3 })
    .map((it) => it.join("/"));
  const entry = fc.oneof(
    path.map((name) => file(name)),
    fc.tuple(path, path).map(([name, to]) => symlink(name, to)),
  );
  const property = fc.asyncProperty(fc.array(entry, { maxLength: 4 }), async (entries) => {
    const folder = tempFolder({ "x/y/archive": await tarball(entries) });
    await unpackArchive(join(folder, "x/y/archive"), join(folder, "x/y/out")).then(
      () => (seen.unpacked += Number(readdirSync(join(folder, "x/y/out")).length > 0)),
      (error) => {
        seen.refused++;
        expect(error.kind).toBe("bad-archive");
      },
    );
    expect([".", "x", "x/y"].flatMap((it) => readdirSync(join(folder, it)))).toEqual([
      "x",
      "y",
      "archive",
      "out",
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
  expect(Math.min(seen.unpacked, seen.refused)).toBeGreaterThan(0);
});
