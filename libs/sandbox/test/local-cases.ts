import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { assertExplained, linesOf, shell } from "../../testing/src/sandbox/assertions.js";
import { defineCase, uniqueName, WORK } from "../../testing/src/sandbox/case.js";
import { isRoot } from "./local-subject.js";

const MKNOD = 1n << 27n;
const CONTAINER_DEFAULT = 0xa80425fbn;
const caps = { maxFileBytes: 1000, oversize: "skip", maxTotalBytes: 10_000, maxFiles: 10 } as const;

/** What the local provider promises beyond the conformance suite, on any base and for any user. */
export const localCases = [
  defineCase("commands hold no more than a container's capabilities", async (fixture) => {
    for (const mode of ["no-network", "public"] as const) {
      const sandbox = await fixture.start({ network: { mode } });
      const [held, bound] = await linesOf(sandbox, "grep -E 'Cap(Eff|Bnd)' /proc/self/status | cut -f2");
      const expected = CONTAINER_DEFAULT & ~MKNOD;
      assert.deepEqual([BigInt(`0x${held}`), BigInt(`0x${bound}`)], [expected, expected]);
    }
  }),

  defineCase("the kernel's settings and the host's devices are mounted read-only", async (fixture) => {
    const sandbox = await fixture.start();
    const mounts = (await linesOf(sandbox, "cut -d' ' -f5,6 /proc/self/mountinfo")).map((line) =>
      line.split(" "),
    );
    const kernel = mounts.filter(([path]) => /^\/(proc|sys|dev)/.test(path!));
    const writable = kernel.filter(([, options]) => options!.startsWith("rw")).map(([path]) => path);
    assert.deepEqual(writable.sort(), ["/dev/pts", "/dev/shm", "/proc"]);
    const expected = ["/sys", "/proc/sys", "/dev/null", ...["/proc/sysrq-trigger"].filter(existsSync)];
    for (const path of expected)
      assert.ok(
        kernel.some(([mounted]) => mounted === path),
        path,
      );
    assert.deepEqual(await linesOf(sandbox, "find /dev -type b; echo x >/dev/null; ls /sys"), ["devices"]);
  }),

  defineCase("no mount of a sandbox shows on the host", async (fixture) => {
    await fixture.start();
    assert.doesNotMatch(await readFile("/proc/self/mountinfo", "utf8"), new RegExp(fixture.runId));
  }),

  defineCase("commands get a container's variables, and none of the host's", async (fixture) => {
    const sandbox = await fixture.start({ env: { "odd.name": "1" } });
    const lines = (await sandbox.exec({ command: ["env"] })).stdout.split("\n");
    assert.deepEqual(lines.filter((line) => /^(?!HOSTNAME=)./.test(line)).sort(), [
      "HOME=/root",
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
      "odd.name=1",
    ]);
  }),

  defineCase("root can add files to its home and to the system's folders", async (fixture) => {
    const script =
      "for folder in ~ /tmp /etc /bin; do echo $folder >$folder/new; ls $folder >&2; cat $folder/new; done";
    assert.deepEqual(await linesOf(await fixture.start(), script), ["/root", "/tmp", "/etc", "/bin"]);
  }),

  defineCase("the standard streams can be opened by name", async (fixture) => {
    const script = "cat /dev/stdin >/dev/stdout; echo err >/dev/stderr";
    const result = await shell(await fixture.start(), script, {
      stdin: "in",
      user: fixture.subject.otherUser,
    });
    assert.deepEqual([result.exitCode, result.stdout, result.stderr], [0, "in", "err\n"]);
  }),

  defineCase("a command that signals its own group keeps its exit code", async (fixture) => {
    assert.equal((await shell(await fixture.start(), "trap '' TERM; kill 0; exit 7")).exitCode, 7);
  }),

  defineCase("a server may write on after its command has ended, and orphans are reaped", async (fixture) => {
    const sandbox = await fixture.start();
    await linesOf(
      sandbox,
      "(until [ -e go ]; do sleep 0.01; done; seq 100000 && echo done >done) & echo $! >pid",
    );
    const wait = ": >go; while [ -e /proc/$(cat pid) ]; do sleep 0.01; done; cat done";
    assert.deepEqual(await linesOf(sandbox, wait, { timeoutSec: 60 }), ["done"]);
  }),

  defineCase("a missing working folder is a command that cannot start", async (fixture) => {
    const { exitCode, stderr } = await shell(await fixture.start(), ":", { cwd: "/nowhere" });
    assert.deepEqual([exitCode, stderr.includes("/nowhere")], [126, true]);
  }),

  defineCase("transfers resolve a link in the sandbox, never on the host", async (fixture) => {
    const [host, out] = [await fixture.folder({ "inner/file": "host" }), await fixture.folder()];
    const sandbox = await fixture.start();
    const env = { HOST: host };
    await linesOf(sandbox, 'ln -s "$HOST" absolute; ln -s "../../../../..$HOST" relative', { env });
    for (const link of ["absolute", "relative"]) {
      const source = `${WORK}/${link}/inner`;
      assert.equal(
        (await sandbox.download({ source: `${source}/file`, target: join(out, link), ...caps })).files,
        0,
      );
      await sandbox.upload([
        { kind: "folder", target: source, replace: true },
        { kind: "content", target: `${source}/new`, content: link },
      ]);
      assert.deepEqual(await linesOf(sandbox, 'cat "$HOST/inner/new"', { env }), [link]);
    }
    assert.deepEqual(await readdir(join(host, "inner")), ["file"]);
  }),

  defineCase(
    "transfers need no program, and get past modes and names that are not UTF-8",
    async (fixture) => {
      const [sandbox, out] = [await fixture.start(), await fixture.folder()];
      const prepare = `mkdir -p a/b; echo kept >a/b/file; : >"a/$(printf '\\377')"; chmod 0 a/b/file a/b a`;
      await linesOf(sandbox, `${prepare}; rm -f /bin/tar /bin/rm /bin/sh /bin/cat`);
      const copied = await sandbox.download({ source: `${WORK}/a`, target: join(out, "a"), ...caps });
      assert.deepEqual([copied.files, copied.omitted.map(({ reason }) => reason)], [1, ["bad-name"]]);
      assert.equal(await readFile(join(out, "a/b/file"), "utf8"), "kept\n");
      await sandbox.upload([{ kind: "folder", target: `${WORK}/a`, replace: true }]);
      assert.equal((await sandbox.exec({ command: ["ls", "-A", "a"] })).stdout, "");
    },
  ),

  defineCase("replace succeeds while a process keeps writing in the folder", async (fixture) => {
    const sandbox = await fixture.start();
    const writer = "until [ -e stop ]; do echo 1 >busy/reward || mkdir busy; done";
    await linesOf(sandbox, `(${writer}) >/dev/null 2>&1 & until [ -e busy/reward ]; do sleep 0.01; done`);
    const old = { kind: "content", target: `${WORK}/busy/old`, content: "" } as const;
    for (let round = 0; round < 20; round++)
      await sandbox.upload([old, { kind: "folder", target: `${WORK}/busy`, replace: true }]);
    assert.deepEqual(await linesOf(sandbox, ": >stop; find . -name old"), []);
  }),

  defineCase("replace does not empty a mounted host folder", async (fixture) => {
    const source = await fixture.folder({ file: "" });
    const sandbox = await fixture.start({ mounts: [{ source, target: `${WORK}/a/host`, readOnly: false }] });
    const attempt = sandbox.upload([{ kind: "folder", target: `${WORK}/a`, replace: true }]);
    await assertExplained(attempt, { message: /host is a mount/ });
    assert.deepEqual(await readdir(source), ["file"]);
  }),

  defineCase(
    "a snapshot keeps deletions, and needs neither its sandbox nor an earlier snapshot",
    async (fixture) => {
      const name = uniqueName();
      const first = await fixture.start();
      await linesOf(first, `mkdir d; : >d/old; rm /bin/sleep; echo x >/bin/${name}; echo x >>/etc/passwd`);
      const earlier = await first.snapshot();
      const second = await fixture.start({ image: earlier });
      await fixture.subject.provider.removeSnapshot(earlier);
      await linesOf(second, "rm -r d; mkdir d; : >d/new");
      const image = await second.snapshot();
      await Promise.all([first.dispose(), second.dispose()]);
      const script = `ls d; cat /bin/${name}; [ -e /bin/sleep ] || echo gone`;
      assert.deepEqual(await linesOf(await fixture.start({ image }), script), ["new", "x", "gone"]);
      assert.deepEqual(await linesOf(await fixture.start(), `ls /bin/sleep /bin/${name} 2>&- || :`), [
        "/bin/sleep",
      ]);
    },
  ),

  defineCase("every limit gives a warning", async (fixture) => {
    const { warnings } = await fixture.start({ limits: { cpus: 1, memoryMb: 2, storageMb: 3 } });
    assert.deepEqual(
      warnings.map(({ kind }) => kind),
      Array(3).fill("limit-not-enforced"),
    );
  }),

  defineCase(
    "without root, another user is refused by name",
    async (fixture) => {
      const attempt = shell(await fixture.start(), "id", { user: "1234" });
      await assertExplained(attempt, { owner: "task", message: /"1234".*-e docker/ });
    },
    () => !isRoot(),
  ),

  defineCase(
    "the host's stand-in is warned of, and shows no home and no secret",
    async (fixture) => {
      const image = await fixture.image();
      assert.deepEqual(
        image.warnings.map(({ kind }) => kind),
        ["host-stands-in"],
      );
      assert.match(image.warnings[0]!.message, /some-image:1/);
      const script = `find /home /root /tmp /opt /run -mindepth 1 ! -path /run/lock
        for name in shadow ssh environment machine-id ssl/private sudoers; do [ ! -e /etc/$name ] || echo $name; done`;
      assert.deepEqual(await linesOf(await fixture.start(), script), []);
    },
    ({ base }) => base.kind === "named",
  ),
];
