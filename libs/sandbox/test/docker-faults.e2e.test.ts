import type { Sandbox } from "@benchgate/registry";
import { expect, it } from "vitest";
import { describeWith, engine } from "#test/needs";
import { TIMEOUTS } from "../src/docker/engine/engine.js";
import { type Exchange, frame, startProxy } from "./docker-proxy.js";
import { BUSYBOX, downloadOf, newProvider, sh, unique, using } from "./docker-subject.js";

const LOST = { kind: "engine-unreachable", owner: "infrastructure" };
const EXEC_START = /POST \/exec\/.*\/start/;
const EXEC_INSPECT = /GET \/exec\//;

/** A sandbox that started undisturbed. `meddle` sees every request after that. */
async function disturbed(pattern: RegExp, meddle: (exchange: Exchange) => void) {
  let armed = false;
  const proxy = await startProxy((each) => armed && pattern.test(each.line) && meddle(each));
  const timeouts = { ...TIMEOUTS };
  const helpers = using(newProvider(proxy.host, timeouts));
  const sandbox = await helpers.start();
  armed = true;
  return { ...helpers, proxy, timeouts, sandbox };
}

type Call = (subject: Awaited<ReturnType<typeof disturbed>>) => Promise<unknown>;
const exec: Call = ({ sandbox }) => sandbox.exec(sh(":"));

const calls: [string, RegExp, Call][] = [
  ["an image's inspection", /GET \/images/, ({ named }) => named(BUSYBOX)],
  ["a pull", /images\/create/, ({ named }) => named(`127.0.0.1:9/${unique()}`)],
  ["a build", /POST \/build/, ({ build }) => build(`FROM ${BUSYBOX}\nENV RUN=${unique()}\n`)],
  ["create", /containers\/create/, ({ start }) => start()],
  ["start", /containers.*\/start/, ({ start }) => start()],
  ["an exec's creation", /\/exec$/, exec],
  ["an exec's start", EXEC_START, exec],
  ["an exec's exit code", EXEC_INSPECT, exec],
  ["an upload", /^PUT/, ({ sandbox }) => sandbox.upload([{ kind: "folder", target: "/a" }])],
  ["a download", /GET .*archive/, ({ sandbox }) => sandbox.download(downloadOf("/etc"))],
  ["a snapshot", /commit/, ({ sandbox }) => sandbox.snapshot()],
  ["dispose", /^DELETE/, ({ sandbox }) => sandbox.dispose()],
  ["removeRun", /containers\/json/, ({ provider, runId }) => provider.removeRun(runId)],
];

for (const fault of ["silence", "die"] as const) {
  describeWith([engine], `an engine that ${fault === "die" ? "dies" : "falls silent"}`, () => {
    /** The time-outs are short only once the fault is there, so a slow machine cannot pass for it. */
    function strike({ proxy, timeouts }: Awaited<ReturnType<typeof disturbed>>) {
      timeouts.silenceMs = 100;
      proxy[fault]();
    }

    it.each(calls)("at %s is our failure", async (_, pattern, call) => {
      const subject = await disturbed(pattern, () => strike(subject));
      subject.timeouts.pingMs = 100;
      await expect(call(subject)).rejects.toMatchObject(LOST);
    });

    it.each([null, 2])(
      "under a command with the time-out %s is our failure, and ends the sandbox's use",
      async (timeoutSec) => {
        const subject = await disturbed(EXEC_START, (each) => {
          each.onChunk = (chunk) => each.client.write(chunk, () => strike(subject));
        });
        await expect(subject.sandbox.exec(sh("sleep 900", { timeoutSec }))).rejects.toMatchObject(LOST);
        await expect(subject.sandbox.exec(sh(":"))).rejects.toMatchObject({ kind: "sandbox-gone" });
      },
    );

    it("in the middle of a download is our failure", async () => {
      const subject = await disturbed(/GET .*archive/, (each) => {
        each.onChunk = (chunk) => each.client.write(chunk, () => strike(subject));
      });
      subject.timeouts.pingMs = 100;
      await expect(subject.sandbox.download(downloadOf("/bin"))).rejects.toMatchObject({
        owner: "infrastructure",
      });
    });
  });
}

describeWith([engine], "an engine that misbehaves", () => {
  const UPGRADE = "HTTP/1.1 101 X\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n";
  const run = (sandbox: Sandbox, more = {}) => sandbox.exec(sh("echo out; echo err >&2; exit 3", more));
  const WHOLE = { exitCode: 3, stdout: "out\n", stderr: "err\n", timedOut: false };

  it("cannot hold one request for ever while it answers pings", async () => {
    const { sandbox, timeouts } = await disturbed(/^PUT/, (each) => each.swallow());
    Object.assign(timeouts, { pingMs: 50, stallMs: 300 });
    await expect(sandbox.upload([])).rejects.toMatchObject({
      ...LOST,
      message: expect.stringContaining("no progress"),
    });
  });

  it("cannot turn its silence into a build's time-out", async () => {
    const limit = new AbortController();
    const { build, proxy, timeouts } = await disturbed(/POST \/build|_ping/, ({ line }) => {
      if (line.includes("build")) {
        timeouts.silenceMs = 1000;
        proxy.silence();
      } else if (timeouts.silenceMs === 1000) limit.abort(new Error("Out of time"));
    });
    timeouts.pingMs = 300;
    await expect(
      build(`FROM ${BUSYBOX}\nENV RUN=${unique()}\n`, {}, { signal: limit.signal }),
    ).rejects.toMatchObject(LOST);
  });

  it("loses nothing by never ending a command's stream", async () => {
    const { sandbox } = await disturbed(EXEC_START, (each) => (each.onEnd = () => undefined));
    expect(await run(sandbox, { timeoutSec: 60 })).toMatchObject(WHOLE);
  });

  it("loses nothing by sending output byte by byte, after the exit code", async () => {
    const held: Buffer[] = [];
    let stream: Exchange;
    let ended = false;
    const { sandbox, timeouts } = await disturbed(/\/exec\//, (each) => {
      if (EXEC_START.test(each.line)) {
        stream = each;
        each.onEnd = () => (ended = true);
        each.onChunk = (chunk) => {
          const start = chunk.includes("HTTP/1.1 101") ? chunk.indexOf("\r\n\r\n") + 4 : 0;
          each.client.write(chunk.subarray(0, start));
          held.push(chunk.subarray(start));
        };
      } else {
        each.onChunk = async (chunk) => {
          const done = chunk.includes('"Running":false');
          if (done) timeouts.pingMs = 30_000;
          each.client.write(chunk);
          if (!done) return;
          await expect.poll(() => ended, { timeout: 30_000 }).toBe(true);
          for (const byte of Buffer.concat(held)) {
            await new Promise((sent) => stream.client.write(Buffer.of(byte), () => setImmediate(sent)));
          }
          stream.client.end();
        };
      }
    });
    timeouts.pingMs = 100;
    expect(await run(sandbox)).toMatchObject(WHOLE);
  });

  it("is asked again until it has the exit code", async () => {
    const early = [
      { Running: true, ExitCode: 0 },
      { Running: false, ExitCode: null },
    ];
    const { sandbox } = await disturbed(
      EXEC_INSPECT,
      (each) => early.length > 0 && each.reply(200, early.shift()!),
    );
    expect(await run(sandbox)).toMatchObject(WHOLE);
  });

  it("never gets an exit code of 0 by giving none", async () => {
    const { sandbox, timeouts } = await disturbed(EXEC_INSPECT, (each) => {
      timeouts.silenceMs = 100;
      each.reply(200, { Running: false, ExitCode: null });
    });
    await expect(run(sandbox)).rejects.toMatchObject(LOST);
  });

  /** Docker's way: a successful reply, the reason on stdout, and 126. */
  const failingStart = (said: string) =>
    disturbed(/\/exec\//, (each) => {
      if (EXEC_INSPECT.test(each.line)) return each.reply(200, { Running: false, ExitCode: 126 });
      each.swallow();
      each.client.end(Buffer.concat([Buffer.from(UPGRADE), frame(1, `${said}\r\n`)]));
    });

  it.each([
    ["unable to find user ghost: no matching entries in passwd file", "unknown-user"],
    ["OCI runtime exec failed: error adding pid 7 to cgroups", "engine-failed"],
  ])("does not pass off '%s' as a command's output", async (said, kind) => {
    await expect(run((await failingStart(said)).sandbox, { user: "ghost" })).rejects.toMatchObject({ kind });
  });

  it("has its word on a missing working folder moved to stderr", async () => {
    const { sandbox } = await failingStart("chdir to cwd failed: no such file or directory");
    expect(await run(sandbox)).toMatchObject({
      exitCode: 126,
      stdout: "",
      stderr: expect.stringContaining("chdir"),
    });
  });
});
