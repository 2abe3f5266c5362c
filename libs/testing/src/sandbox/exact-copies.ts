import assert from "node:assert/strict";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { DownloadRequest, DownloadResult, Sandbox } from "@benchgate/registry";
import { linesOf } from "./assertions.js";
import { type Fixture, type SandboxSubject, WORK, defineCase } from "./case.js";

const copiesExactly = (subject: SandboxSubject): boolean => subject.copiesExactly === true;

/** Copies a path of a sandbox to another path of it, through the host. */
async function copy(
  fixture: Fixture,
  sandbox: Sandbox,
  [from, to]: [string, string],
  changes: Partial<DownloadRequest> = {},
): Promise<DownloadResult & { target: string }> {
  const folder = await fixture.folder();
  const caps = { maxFileBytes: 1e8, oversize: "skip", maxTotalBytes: 1e8, maxFiles: 1000 } as const;
  const paths = { source: `${WORK}/${from}`, target: join(folder, "tree"), exactCopy: join(folder, "exact") };
  const result = await sandbox.download({ ...paths, ...caps, ...changes });
  assert.ok(result.exact, "no exact copy was made");
  await sandbox.upload([{ kind: "folder", target: `${WORK}/${to}`, replace: true, exact: result.exact }]);
  return { ...result, target: paths.target };
}

/** All that is kept of each entry. `cat -v` spells out the bytes that are not text. */
function listing(sandbox: Sandbox, folder: string): Promise<string[]> {
  const stat = "find . ! -type p -exec stat -c '%n %F %a %u:%g %h %Y' {} +";
  const content = "find . -type f -exec sha256sum {} +; find . -type l -exec readlink {} \\;";
  return linesOf(sandbox, `cd ${folder}; { ${stat}; ${content}; } | LC_ALL=C sort | cat -v`);
}

export const exactCopyCases = [
  defineCase(
    "exact copy: links, modes, owners, times, empty folders, hard links and odd names cross",
    async (fixture) => {
      const sandbox = await fixture.start();
      const long = `${"n".repeat(250)}/`.repeat(5);
      const chown = fixture.subject.otherUser ? "chown -h 3000000:77 tool void relative" : ":";
      await linesOf(
        sandbox,
        `mkdir -p out/void out/${long} copy/old; cd out; seq 30000 >large; echo deep >${long}file
        echo tool >tool; ln tool same; echo a >case; echo b >CASE; : >locked; echo c >"$(printf 'new\\nline')"
        mkdir "$(printf 'a\\377')"; echo d >"$(printf 'a\\377/\\303\\251')"; echo e >"$(printf 'a\\376')"
        ln -s void/../tool relative; ln -s /etc/passwd absolute; ln -s "$(printf 'no\\375')" dangling; mkfifo pipe
        ${chown}; chmod 4750 tool; chmod 0 locked; chmod 1730 void; chmod 750 .; touch -d @1000000000 tool void .`,
      );
      const { omitted, target } = await copy(fixture, sandbox, ["out", "copy"]);
      assert.deepEqual(omitted, [{ path: "pipe", reason: "not-regular" }]);
      assert.deepEqual(await listing(sandbox, "copy"), await listing(sandbox, "out"));
      const onHost = await readdir(target, { recursive: true, withFileTypes: true });
      assert.ok(onHost.every((entry) => entry.isFile() || entry.isDirectory()));
    },
    copiesExactly,
  ),

  defineCase(
    "exact copy: a file or a link can be the source, and a hard link outlives a name that is left out",
    async (fixture) => {
      const sandbox = await fixture.start();
      await linesOf(
        sandbox,
        `mkdir -p out/a out/z file; echo 1 >out/a/one; echo 2 >out/z/two; ln out/a/one out/z/two out
        chmod 700 out/one; ln -s out/a to-folder`,
      );
      await copy(fixture, sandbox, ["out", "copy"], { skip: (_, isFolder) => isFolder });
      await copy(fixture, sandbox, ["out/one", "file"]);
      assert.equal((await copy(fixture, sandbox, ["to-folder", "link"])).found, "other");
      const script = "ls copy; cat copy/one copy/two file; stat -c %a file; readlink link";
      assert.deepEqual(await linesOf(sandbox, script), ["one", "two", "1", "2", "1", "700", "out/a"]);
    },
    copiesExactly,
  ),

  defineCase(
    "exact copy: a file that keeps growing hides no other, and its writer runs on",
    async (fixture) => {
      const sandbox = await fixture.start();
      await linesOf(
        sandbox,
        `mkdir out; echo 1 >out/a; head -c 8000000 /dev/zero >out/log; echo 2 >out/z
        (until [ -e stop ]; do echo >>out/log; sleep 0.001; done; : >stopped) >/dev/null 2>&1 &`,
      );
      await copy(fixture, sandbox, ["out", "copy"]);
      const script = ": >stop; until [ -e stopped ]; do sleep 0.02; done; cat copy/a copy/z";
      assert.deepEqual(await linesOf(sandbox, script, { timeoutSec: 30 }), ["1", "2"]);
    },
    copiesExactly,
  ),
];
