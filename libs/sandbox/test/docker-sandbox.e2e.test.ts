import { readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { bodyOf, startProxy } from "./docker-proxy.js";
import { BUSYBOX, downloadOf, newProvider, rawEngine, sh, using } from "./docker-subject.js";

const FROM = `FROM ${BUSYBOX}\n`;
const LIMITS = { cpus: 1.5, memoryMb: 64, storageMb: null };

describeWith([engine], "a docker sandbox", () => {
  it("makes only the requests that a trial needs", async () => {
    const proxy = await startProxy();
    const { named, start } = using(newProvider(proxy.host));
    const image = await named(BUSYBOX);
    proxy.exchanges.length = 0;
    const sandbox = await start({ image, folders: ["/logs/verifier"] });
    await sandbox.upload([
      { kind: "content", content: "echo 1 >/logs/verifier/reward.txt", target: "/test.sh" },
    ]);
    await sandbox.exec(sh(". /test.sh", { timeoutSec: 60 }));
    expect(await sandbox.download(downloadOf("/logs/verifier"))).toMatchObject({ files: 1 });
    await sandbox.dispose();
    // A slow machine adds pings and polls, which only read.
    const lines = proxy
      .matching(/^(POST|PUT|DELETE)|archive|images/)
      .map(({ line }) => line.replace(/[0-9a-f]{64}|\?.*/g, ""));
    expect(lines).toEqual([
      "POST /containers/create",
      "POST /containers//start",
      "PUT /containers//archive",
      "POST /containers//exec",
      "POST /exec//start",
      "GET /containers//archive",
      "DELETE /containers/",
    ]);
  });

  it.each(["", "USER root"])("gives root its groups and its home, in a snapshot too (%j)", async (user) => {
    const { build, start } = using();
    const accounts =
      "echo root:x:0:0::/own:/bin/sh >/etc/passwd; printf 'root:x:0:\\nextra:x:77:root\\n' >/etc/group";
    const sandbox = await start({ image: await build(`${FROM}RUN ${accounts}\n${user}\n`) });
    const again = await start({ image: await sandbox.snapshot() });
    for (const each of [sandbox, again])
      expect((await each.exec(sh("echo $(id -u) $(id -G) $HOME"))).stdout).toBe("0 0 77 /own\n");
  });

  it("needs only sh, reaps orphans, runs no HEALTHCHECK and outlives signals to its first process", async () => {
    const { build, start, runId } = using();
    const sandbox = await start({
      image: await build(`${FROM}RUN rm /bin/sleep\nHEALTHCHECK CMD true\nUSER agent\n`),
    });
    const script = `orphan=$(true & echo $!); while [ -d /proc/$orphan ]; do usleep 10000; done; kill -INT 1; kill 1`;
    expect(await sandbox.exec(sh(script, { timeoutSec: 60 }))).toMatchObject({ exitCode: 0 });
    expect((await sandbox.exec(sh("id -un"))).stdout).toBe("agent\n");
    const { Config } = await rawEngine().getContainer(sandbox.id).inspect();
    expect(Config).toMatchObject({ Healthcheck: { Test: ["NONE"] }, Labels: { "benchgate.run": runId } });
  });

  it.each([
    ["FROM scratch\nCOPY Dockerfile /\n", "image-unusable", /no \/bin\/sh/],
    [`${FROM}USER ghost\n`, "unknown-user", /"ghost"/],
  ])("names what the image of %j lacks, and leaves nothing", async (text, kind, message) => {
    const { build, start, runId } = using();
    const attempt = start({ image: await build(text) });
    await expect(attempt).rejects.toMatchObject({
      kind,
      owner: "task",
      message: expect.stringMatching(message),
    });
    expect(
      await rawEngine().listContainers({ all: true, filters: { label: [`benchgate.run=${runId}`] } }),
    ).toEqual([]);
  });

  it("has an interface beside loopback when the network is public", async () => {
    const sandbox = await using().start({ network: { mode: "public" } });
    expect((await sandbox.exec(sh("cat /proc/net/dev"))).stdout).toMatch(/eth0:/);
  });

  it("refuses a mount on an engine that is not local", async () => {
    const source = tempFolder();
    const { start } = using(newProvider((await startProxy()).host));
    await expect(start({ mounts: [{ source, target: "/m", readOnly: true }] })).rejects.toThrow(
      `Cannot mount ${source}`,
    );
  });

  it("keeps the spec's variables out of a snapshot, and warns of volumes", async () => {
    const { build, start } = using();
    const sandbox = await start({ image: await build(`${FROM}VOLUME /data\n`), env: { KEY: "made-up" } });
    const { id, warnings } = await sandbox.snapshot();
    expect(JSON.stringify(await rawEngine().getImage(id).inspect())).not.toContain("made-up");
    expect(warnings).toEqual([{ kind: "snapshot-incomplete", message: expect.stringContaining("/data") }]);
  });

  it("downloads a path that looks like a pattern, and follows no link at it", async () => {
    const sandbox = await using().start({ workdir: "/w" });
    await sandbox.exec(
      sh("echo right >'a[1]?'; echo wrong >a1x; ln -s /etc link; ln -s loop loop; ln -s no dangling"),
    );
    const request = downloadOf("/w/a[1]?");
    await sandbox.download(request);
    expect(readFileSync(request.target, "utf8")).toBe("right\n");
    for (const path of ["link/", "link/.", "loop", "dangling"]) {
      expect(await sandbox.download(downloadOf(`/w/${path}`)), path).toMatchObject({
        found: "other",
        files: 0,
      });
    }
  });

  it("is gone, not empty, once its container is removed", async () => {
    const sandbox = await using().start();
    await rawEngine().getContainer(sandbox.id).remove({ force: true });
    const calls = [
      sandbox.exec(sh(":")),
      sandbox.upload([]),
      sandbox.download(downloadOf("/etc")),
      sandbox.snapshot(),
    ];
    await Promise.all(
      calls.map((call) =>
        expect(call).rejects.toMatchObject({ kind: "sandbox-gone", owner: "infrastructure" }),
      ),
    );
    await sandbox.dispose();
  });
});

describeWith([engine], "a command in a docker sandbox", () => {
  it("leaves a server that can go on writing to its output", async () => {
    const sandbox = await using().start({ workdir: "/tmp" });
    const server =
      "until [ -e ask ]; do sleep 0.02; done; head -c 200000 /dev/zero && echo log >&2 && : >answer";
    await sandbox.exec(sh(`(${server}) &`, { user: "agent" }));
    const client = sh(": >ask; until [ -e answer ]; do sleep 0.1; done", { timeoutSec: 60 });
    expect(await sandbox.exec(client)).toMatchObject({ exitCode: 0 });
  });

  it("loses no output when it leaves its stdin unread", async () => {
    const sandbox = await using().start();
    for (let round = 0; round < 5; round += 1) {
      const { stdout, stderr, exitCode } = await sandbox.exec(
        sh("seq 20000; kill -9 $$", { stdin: Buffer.alloc(2e6) }),
      );
      expect([stdout.length, stderr, exitCode]).toEqual([108_894, "", 137]);
    }
  });

  it("dies, and exec rejects, when its stdin or its listener fails", async () => {
    const sandbox = await using().start();
    const stdin = new PassThrough();
    const listeners = [
      () => void stdin.destroy(new Error("Broken")),
      () => {
        throw new Error("Broken");
      },
    ];
    for (const [index, onOutput] of listeners.entries()) {
      const request = sh("echo; sleep 900", { onOutput, stdin: index === 0 ? stdin : undefined });
      await expect(sandbox.exec(request)).rejects.toThrow("Broken");
      expect((await sandbox.exec({ command: ["ps"] })).stdout).not.toContain("sleep 900");
    }
  });

  it.each([
    ["removes the shell", "rm /bin/sh"],
    ["replaces the shell", "rm /bin/sh; echo '#!/bin/true' >/bin/sh; chmod +x /bin/sh"],
  ])("is killed though it %s, and its files stay", async (_, harm) => {
    const sandbox = await using().start();
    const stop = new AbortController();
    const request = sh(`${harm}; (sleep 900; : >/tmp/late) & : >/tmp/early; echo; wait`, {
      signal: stop.signal,
      onOutput: () => stop.abort(new Error("Enough")),
      keepDetached: true,
    });
    await expect(sandbox.exec(request)).rejects.toThrow("Enough");
    await sandbox.upload([
      { kind: "content", content: '#!/bin/ash\nexec ash "$@"', target: "/bin/sh", mode: 0o755 },
    ]);
    const { stdout } = await sandbox.exec(sh("ls /tmp; ps | grep -c 'sleep 90[0]'"));
    expect(stdout).toBe("early\n0\n");
  });

  it("takes the sandbox with it when its death cannot be confirmed", async () => {
    const stop = new AbortController();
    const proxy = await startProxy((each) => {
      if (stop.signal.aborted && /^POST .*\/exec\b/.test(each.line)) each.reply(500, { message: "broken" });
    });
    const sandbox = await using(newProvider(proxy.host)).start();
    const request = sh("echo; sleep 900", { signal: stop.signal, onOutput: () => stop.abort() });
    await expect(sandbox.exec(request)).rejects.toMatchObject({
      kind: "kill-failed",
      owner: "infrastructure",
    });
    await expect(rawEngine().getContainer(sandbox.id).inspect()).rejects.toMatchObject({ statusCode: 404 });
    await expect(sandbox.exec(sh(":"))).rejects.toMatchObject({ kind: "sandbox-gone" });
  });
});

describeWith([engine], "limits on docker", () => {
  /** Plain files where the sandbox looks for the kernel's, because the test engine enforces nothing. */
  const kernelFiles = (files: Record<string, string>) => [
    { source: tempFolder(files), target: "/sys/fs/cgroup", readOnly: false },
  ];

  it("are asked for, and one that the engine refuses is dropped and warned of", async () => {
    const proxy = await startProxy((each) => {
      if (!each.line.includes("/create") || proxy.matching(/\/create/).length > 1) return;
      each.reply(500, {
        message: "--storage-opt is supported only for overlay over xfs with 'pquota' mount option",
      });
    });
    const { start } = using(newProvider(proxy.host));
    const limits = { ...LIMITS, storageMb: 500 };
    const sandboxes = [await start({ limits }), await start({ limits })];
    const sent = proxy.matching(/\/create/).map((each) => bodyOf(each).HostConfig);
    expect(sent[0]).toMatchObject({
      CpuPeriod: 100_000,
      CpuQuota: 150_000,
      Memory: 2 ** 26,
      MemorySwap: 2 ** 26,
    });
    expect(sent.map(({ StorageOpt }) => StorageOpt)).toEqual([{ size: "500M" }, undefined, undefined]);
    for (const { warnings } of sandboxes) expect(warnings.at(-1)!.message).toMatch(/storage limit of 500 MB/);
    expect(proxy.matching(/POST .*\/exec$/)).toHaveLength(1);
  });

  it("are warned of where the kernel shows another value", async () => {
    const mounts = kernelFiles({ "memory.max": "max\n", "cpu.max": "150000 100000\n" });
    const { warnings } = await using().start({ limits: LIMITS, mounts });
    expect(warnings).toEqual([{ kind: "limit-not-enforced", message: expect.stringContaining("memory") }]);
  });

  it.each([
    ["memory.max", "cpu.max", "memory.events"],
    ["memory/memory.limit_in_bytes", "cpu/cpu.cfs_quota_us", "memory/memory.oom_control"],
  ])("hold where %s shows them, and each kill for memory is told once", async (memory, cpu, events) => {
    const mounts = kernelFiles({ [memory]: `${2 ** 26}\n`, [cpu]: "150000\n", [events]: "oom_kill 0\n" });
    const sandbox = await using().start({ limits: LIMITS, mounts });
    expect(sandbox.warnings).toEqual([]);
    const kill = `printf 'oom_kill_disable 0\\noom_kill 1\\n' >/sys/fs/cgroup/${events}; exit 137`;
    const seen = [];
    for (const script of ["exit 137", kill, "exit 137"])
      seen.push((await sandbox.exec(sh(script))).outOfMemory);
    expect(seen).toEqual([false, true, false]);
  });
});
