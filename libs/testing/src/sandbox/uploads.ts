import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmod, mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import type { Upload } from "@benchgate/registry";
import { sha256 } from "@benchgate/task";
import { assertAborted, assertExplained, linesOf } from "./assertions.js";
import { WORK, defineCase, hasOtherUser } from "./case.js";

export const uploadCases = [
  defineCase("upload: binary, empty and large files arrive in order, under any name", async (fixture) => {
    const sandbox = await fixture.start();
    const large = randomBytes(12_000_000);
    const binary = Uint8Array.from({ length: 256 }, (_, byte) => byte);
    const long = `${"long/".repeat(30)}${"n".repeat(120)}`;
    await sandbox.upload([
      { kind: "file", source: join(await fixture.folder({ large }), "large"), target: `${WORK}/a b/é 日本` },
      { kind: "content", content: "overwritten", target: `${WORK}/-empty` },
      { kind: "content", content: "", target: `${WORK}/-empty` },
      { kind: "content", content: binary, target: `${WORK}/${long}` },
    ]);
    assert.deepEqual(
      await linesOf(sandbox, `for file in 'a b/é 日本' -empty ${long}; do sha256sum <"./$file"; done`),
      [large, new Uint8Array(), binary].map((bytes) => `${sha256(bytes)}  -`),
    );
  }),

  defineCase("upload: a folder keeps its links, belongs to root and can be read by all", async (fixture) => {
    const sandbox = await fixture.start();
    const modes = { private: 0o600, "sub/tool": 0o700, "run.sh": 0o644, "skipped/file": 0o644 };
    const source = await fixture.folder(Object.fromEntries(Object.keys(modes).map((name) => [name, ""])));
    for (const [name, mode] of Object.entries(modes)) await chmod(join(source, name), mode);
    await chmod(join(source, "sub"), 0o700);
    await mkdir(join(source, "void"), 0o700);
    await symlink("/etc/passwd", join(source, "link"));
    const skip = (path: string, isFolder: boolean): boolean => isFolder && path === "skipped";
    await sandbox.upload([
      { kind: "folder", source, target: `${WORK}/new/copy`, skip, executable: ["run.sh"] },
      { kind: "folder", target: `${WORK}/new/open`, mode: 0o777 },
      { kind: "folder", target: `${WORK}/new/plain` },
      { kind: "content", content: "", target: `${WORK}/new/text` },
      { kind: "file", source: join(source, "private"), target: `${WORK}/new/tool`, mode: 0o555 },
    ]);
    const script = "readlink new/copy/link; find new ! -type l | LC_ALL=C sort | xargs stat -c '%u %a %n'";
    assert.deepEqual(await linesOf(sandbox, script), [
      "/etc/passwd",
      "0 755 new",
      "0 755 new/copy",
      "0 644 new/copy/private",
      "0 755 new/copy/run.sh",
      "0 755 new/copy/sub",
      "0 755 new/copy/sub/tool",
      "0 755 new/copy/void",
      "0 777 new/open",
      "0 755 new/plain",
      "0 644 new/text",
      "0 555 new/tool",
    ]);
  }),

  defineCase("upload: replace removes a folder, a file or a link, and nothing else", async (fixture) => {
    const sandbox = await fixture.start({ env: { PATH: `${WORK}/bin:/usr/bin:/bin` } });
    await linesOf(
      sandbox,
      `mkdir -p bin precious to/folder/deep to/merged
      touch precious/kept to/folder/deep/old to/folder/.old to/file to/merged/old
      ln -s ${WORK}/precious to/link; ln -s ../../precious to/folder/inner; ln -s ${WORK}/nowhere to/dangling
      echo '#!/bin/sh' >bin/rm; chmod 755 bin/rm; chmod 1777 to; chmod 555 to/folder/deep`,
    );
    const source = await fixture.folder({ new: "" });
    const names = ["absent", "dangling", "file", "folder", "link"];
    await sandbox.upload([
      ...names.map((name): Upload => ({
        kind: "folder",
        source,
        target: `${WORK}/to/${name}`,
        replace: true,
      })),
      { kind: "folder", source, target: `${WORK}/to/merged` },
    ]);
    assert.deepEqual(
      await linesOf(sandbox, "stat -c %a to; ls; find precious to ! -type d | LC_ALL=C sort"),
      [
        ...["1777", "bin", "precious", "to", "precious/kept"],
        ...names.map((name) => `to/${name}/new`),
        ...["to/merged/new", "to/merged/old"],
      ],
    );
  }),

  defineCase("upload: replace empties one of the spec's folders, and one of the image's", async (fixture) => {
    const first = await fixture.start();
    await linesOf(first, "mkdir old; touch old/file");
    const sandbox = await fixture.start({ image: await first.snapshot(), folders: [`${WORK}/logs`] });
    await linesOf(sandbox, "touch logs/reward.txt");
    await sandbox.upload([
      { kind: "folder", target: `${WORK}/logs`, replace: true, mode: 0o777 },
      { kind: "folder", target: `${WORK}/old`, replace: true },
    ]);
    assert.deepEqual(await linesOf(sandbox, "stat -c %a logs old; find . -type f"), ["777", "755"]);
  }),

  defineCase(
    "upload: a parent keeps its owner, and its user can read the file but not change it",
    async (fixture) => {
      const user = fixture.subject.otherUser;
      const sandbox = await fixture.start();
      await linesOf(sandbox, `mkdir -m 700 home; chown ${user} home`);
      await sandbox.upload([{ kind: "content", content: "text\n", target: `${WORK}/home/sub/file` }]);
      const script = "stat -c '%U %a' home; cat home/sub/file; [ -w home/sub/file ] || echo denied";
      assert.deepEqual(await linesOf(sandbox, script, { user }), [`${user} 700`, "text", "denied"]);
    },
    hasOtherUser,
  ),

  defineCase("upload: a missing source or an abort rejects, and the sandbox works on", async (fixture) => {
    const sandbox = await fixture.start();
    const source = join(await fixture.folder(), "no-such-file");
    const target = `${WORK}/file`;
    await assertExplained(sandbox.upload([{ kind: "file", source, target }]), { message: /no-such-file/ });
    const signal = AbortSignal.abort(new Error("Enough"));
    await assertAborted(sandbox.upload([{ kind: "content", content: "", target }], signal), signal);
    assert.deepEqual(await linesOf(sandbox, "ls"), []);
  }),
];
