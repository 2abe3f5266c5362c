import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { nodeMount, ownRuntime } from "@benchgate/downloads";
import { createLocks } from "@benchgate/git-runner";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { DAYTONA_KEY, HttpError, daytonaNeeds, rootFolder, startDaytona } from "#test/daytona/index";
import { shareDownloads } from "#test/downloads";
import { tempFolder } from "#test/files";
import { describeWith, long } from "#test/needs";
import { linesOf, shell } from "../../testing/src/sandbox/assertions.js";
import { Fixture } from "../../testing/src/sandbox/case.js";
import { flatten } from "../src/daytona/images/flatten.js";
import { SpoolReader } from "../src/daytona/sandbox/spool-reader.js";
import { daytonaAt } from "./daytona-subject.js";

const ours = (kind, words) => ({ owner: "infrastructure", kind, message: expect.stringMatching(words) });
const limits = (changes) => ({ limits: { cpus: null, memoryMb: null, storageMb: null, ...changes } });

async function setUp({ settings = {}, timeouts = {}, env = {}, fallbacks = {} } = {}) {
  const daytona = await startDaytona({ registry: { "base:1": rootFolder("debian") }, ...settings });
  const providerFor = () => daytonaAt(tempFolder(), { ...daytona.env, ...env }, timeouts, fallbacks);
  const provider = providerFor();
  const fixture = new Fixture({ provider, base: { kind: "named", name: "base:1" }, otherUser: "agent" });
  onTestFinished(() => daytona.close());
  const build = (Dockerfile, context = tempFolder()) =>
    fixture.image({
      kind: "dockerfile",
      context,
      dockerfile: join(tempFolder({ Dockerfile }), "Dockerfile"),
      parents: {},
    });
  const count = (route) => daytona.routes.filter((seen) => seen === route).length;
  return { daytona, service: daytona.service, provider, providerFor, fixture, build, count };
}

describeWith(daytonaNeeds, "when Daytona refuses or fails", () => {
  it("names a missing key, and a bad one after one request", async () => {
    const keyless = await setUp({ env: { DAYTONA_API_KEY: undefined } });
    await expect(keyless.provider.probe()).rejects.toMatchObject(
      ours("daytona-key-missing", /DAYTONA_API_KEY/),
    );
    const { provider, daytona } = await setUp({ env: { DAYTONA_API_KEY: "made-up-bad-key" } });
    const error = await provider.probe().catch((error) => error);
    expect(error).toMatchObject(ours("daytona-key-rejected", /refuses the key.*DAYTONA_API_KEY/));
    expect([error.message.includes("made-up-bad-key"), daytona.routes.length]).toEqual([false, 1]);
  });

  it("gives up on an API that is closed, and on one that is silent", async () => {
    const DAYTONA_API_URL = "http://127.0.0.1:1/api";
    const timeouts = { failureMs: 50, requestMs: 200 };
    const far = await setUp({ env: { DAYTONA_API_URL }, timeouts });
    await expect(far.provider.probe()).rejects.toMatchObject(ours("daytona-unreachable", DAYTONA_API_URL));
    const { provider, daytona } = await setUp({ timeouts });
    daytona.fault = () => "hang";
    await expect(provider.probe()).rejects.toMatchObject(ours("daytona-unreachable", /timed out/));
  });

  it("waits out a rate limit, but not one that lasts or that asks for too long", async () => {
    const timeouts = { limitMs: 50_000 };
    const { providerFor, daytona } = await setUp({ timeouts });
    const limit = (times, seconds) => {
      daytona.routes.length = 0;
      daytona.fault = () => {
        if (times-- > 0)
          throw new HttpError(429, "Too Many Requests", { "Retry-After-authenticated": seconds });
      };
      return providerFor().probe();
    };
    await limit(2, "0");
    expect(daytona.routes).toHaveLength(3);
    await expect(limit(1, "60")).rejects.toMatchObject(ours("daytona-rate-limited", /fewer trials/));
    expect(daytona.routes).toHaveLength(1);
    timeouts.limitMs = 100;
    await expect(limit(Infinity, "0")).rejects.toMatchObject(ours("daytona-rate-limited", /Too Many/));
    expect(daytona.routes.length).toBeLessThan(5);
  });

  it("waits for room in the quota, and names a quota that stays full or is too small", async () => {
    const timeouts = { limitMs: 60_000 };
    const { fixture, count, providerFor } = await setUp({ settings: { totalCpus: 1 }, timeouts });
    const first = await fixture.start();
    const before = count("POST /sandbox");
    await expect(fixture.start(limits({ cpus: 20 }))).rejects.toMatchObject(
      ours("daytona-quota", /CPU request 20/),
    );
    expect(count("POST /sandbox")).toBe(before + 1);

    timeouts.limitMs = 100;
    await expect(new Fixture({ ...fixture.subject, provider: providerFor() }).start()).rejects.toMatchObject(
      ours("daytona-quota", /stayed full.*Total CPU limit/),
    );
    const refused = count("POST /sandbox");
    const second = fixture.start();
    await vi.waitUntil(() => count("POST /sandbox") > refused + 1, { timeout: 30_000 });
    await first.dispose();
    expect(await linesOf(await second, "echo in")).toEqual(["in"]);
  });

  it("does nothing twice where the first answer to every call is lost", async () => {
    const { fixture, daytona, service } = await setUp();
    const image = await fixture.image();
    const seen = new Map();
    daytona.fault = (route) => {
      seen.set(route, !seen.get(route));
      return seen.get(route) && /^POST (?!.*download)/.test(route) ? "lose-answer" : undefined;
    };
    const sandbox = await fixture.start({ image });
    await sandbox.upload([
      { kind: "folder", source: tempFolder({ file: "sent\n" }), target: "/to", replace: true },
    ]);
    expect(await linesOf(sandbox, "cat >>ran; sleep 1; cat ran /to/file", { stdin: "once\n" })).toEqual([
      "once",
      "sent",
    ]);
    expect(await shell(sandbox, "sleep 900", { timeoutSec: 0.1 })).toMatchObject({ timedOut: true });
    await sandbox.snapshot();
    expect([service.boxes.size, service.snapshots.size]).toEqual([1, 1]);
  });

  it("notices a snapshot that failed without a word", async () => {
    const { fixture } = await setUp({ settings: { failSnapshots: true } });
    await expect((await fixture.start()).snapshot()).rejects.toMatchObject(
      ours("snapshot-failed", /no snapshot/),
    );
  });
});

describeWith(daytonaNeeds, "what costs money on Daytona", () => {
  it("keeps an idle sandbox alive while its run lives, and lets that of a dead run expire", async () => {
    const timeouts = { heartbeatMs: 100 };
    const { fixture, service, providerFor } = await setUp({ timeouts });
    const kept = await fixture.start();
    timeouts.heartbeatMs = 3_600_000;
    const left = await new Fixture({ ...fixture.subject, provider: providerFor() }).start();
    const age = (minutes) => service.boxes.forEach((box) => (box.activeAt -= minutes * 60_000));
    age(6);
    await vi.waitUntil(() => Date.now() - service.box(kept.id).activeAt < 60_000, { timeout: 60_000 });
    age(6);
    await vi.waitUntil(() => !service.boxes.has(left.id), { timeout: 60_000 });
    expect(await linesOf(kept, "echo alive")).toEqual(["alive"]);
    await expect(shell(left, ":")).rejects.toMatchObject(ours("sandbox-gone", /expired/));
  });

  it("removes every page of a dead run's sandboxes and snapshots, and snapshots unused for two days", async () => {
    const { fixture, service, providerFor } = await setUp();
    const [old, abandoned] = [
      "2020-01-01T00:00:00Z",
      `benchgate-snapshot-${"0".repeat(16)}-${"0".repeat(12)}`,
    ];
    const recent = abandoned.replace(/0$/, "1");
    service.addSnapshot({ name: "someone-else's", lastUsedAt: old });
    service.addSnapshot({ name: recent, createdAt: old });
    service.addSnapshot({ name: abandoned, lastUsedAt: old });
    const image = await fixture.image();
    await Promise.all([1, 2, 3].map(async () => (await fixture.start({ image })).snapshot()));
    const other = await fixture.start({ runId: "other" });
    await providerFor().removeRun(fixture.runId);
    expect([...service.boxes.keys()]).toEqual([other.id]);
    expect([...service.snapshots.values()].map(({ dto }) => dto.name)).toEqual(["someone-else's", recent]);
  });
});

describeWith(daytonaNeeds, "a sandbox on Daytona", () => {
  it("gets whole CPUs and GiB, and warns where that is not what the task set", async () => {
    const { fixture, service } = await setUp({ fallbacks: { storageMb: 5120, cpus: 4 } });
    const { id, warnings } = await fixture.start(limits({ cpus: 2, memoryMb: 1500 }));
    expect(service.box(id).dto).toMatchObject({ cpu: 2, memory: 2, disk: 5, networkBlockAll: true });
    expect(warnings).toEqual([
      { kind: "limit-not-enforced", message: expect.stringMatching(/memory.*1500/) },
    ]);
  });

  it("runs commands as a container does, hides keys from them, and ends only the one that is stopped", async () => {
    const { fixture, service } = await setUp();
    const sandbox = await fixture.start({ env: { "odd.name": "kept", SECRET: "made-up-secret" } });
    const { stdout } = await sandbox.exec({ command: ["env"], user: "agent" });
    expect(stdout).toMatch(/^(?=[^]*^odd\.name=kept$)(?=[^]*^HOME=\/home\/agent$)/m);
    expect(stdout).not.toContain("BENCHGATE");
    expect(JSON.stringify(service.box(sandbox.id).dto) + stdout).not.toContain(DAYTONA_KEY);

    const script = `echo one; echo two >/dev/stdout; grep SigIgn /proc/self/status
      cat /proc/[0-9]*/cmdline 2>/dev/null | grep -ac 'made-up-[s]ecret' || :`;
    const lines = await linesOf(sandbox, script, { user: "agent" });
    // The last hexadecimal digit holds SIGHUP, SIGINT and SIGQUIT.
    expect(lines).toEqual(["one", "two", expect.stringMatching(/0$/), "0"]);
    expect(await linesOf(sandbox, "pkill -x cat; pkill -f '[s]leep' || :; echo alive")).toEqual(["alive"]);

    const stop = new AbortController();
    const doomed = shell(sandbox, ": >begun; sleep 900", { signal: stop.signal });
    await linesOf(sandbox, "until [ -e begun ]; do sleep 0.05; done");
    const later = linesOf(sandbox, "echo begun; until [ -e over ]; do sleep 0.05; done; echo spared", {
      onOutput: () => stop.abort(new Error("Enough")),
    });
    await expect(doomed).rejects.toThrow("Enough");
    await linesOf(sandbox, ": >over");
    expect(await later).toEqual(["begun", "spared"]);

    await expect(shell(sandbox, "kill -9 $PPID")).rejects.toMatchObject({
      owner: "task",
      kind: "sandbox-wrecked",
    });
  });

  it.runIf(long)(
    "carries bytes both ways to a socket of the host, and fails as ours once it cannot",
    async () => {
      const { fixture, daytona } = await setUp();
      const services = { home: shareDownloads(tempFolder()), env: process.env, locks: createLocks() };
      await ownRuntime(services, new AbortController().signal);
      const source = tempFolder();
      const sandbox = await fixture.start({
        mounts: [await nodeMount(services), { source, target: "/host", readOnly: true }],
      });
      const echo = createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)).listen(
        join(source, "echo"),
      );
      onTestFinished(() => void echo.close());
      await once(echo, "listening");
      const client = `import os, socket, threading
sent = os.urandom(7_000_000)
s = socket.socket(socket.AF_UNIX); s.connect("/host/echo")
threading.Thread(target=lambda: (s.sendall(sent), s.shutdown(socket.SHUT_WR))).start()
print(s.makefile("rb").read() == sent)`;
      const talk = () => sandbox.exec({ command: ["python3", "-c", client], user: "agent" });
      for (const result of await Promise.all([talk(), talk()]))
        expect(result).toMatchObject({ stdout: "True\n" });

      daytona.fault = (route) => {
        if (route === "POST /files/bulk-upload") throw new HttpError(400, "No space left on device");
      };
      await expect(talk()).rejects.toMatchObject(ours("channel-unavailable", /No space/));
    },
  );

  it("is built with the context's links, modes, empty folders and archives", async () => {
    const { fixture, build } = await setUp();
    const context = tempFolder({
      "data/tool": "",
      "data/large": randomBytes(6_000_000),
      "packed/inner": "unpacked\n",
    });
    chmodSync(join(context, "data/tool"), 0o750);
    mkdirSync(join(context, "data/void"));
    symlinkSync("tool", join(context, "data/link"));
    execFileSync("tar", ["-czf", "it.tgz", "packed"], { cwd: context });
    const image = await build("FROM base:1\nCOPY data /data\nADD it.tgz /data/\nWORKDIR /data\n", context);
    const script = "readlink link; stat -c %a tool; stat -c %s large; ls -d void; cat packed/inner";
    expect(await linesOf(await fixture.start({ image, workdir: null }), script)).toEqual([
      "tool",
      "750",
      "6000000",
      "void",
      "unpacked",
    ]);
    const refusal = {
      owner: "task",
      kind: "unsupported",
      message: expect.stringContaining("ADD the link data/link"),
    };
    await expect(build("FROM base:1\nADD data /data\n", context)).rejects.toMatchObject(refusal);
  });

  it("is refused by name for a root folder or an image that no registry has, and leaves nothing", async () => {
    const { fixture, service } = await setUp();
    await expect(fixture.image(rootFolder("debian"))).rejects.toThrow(/cannot use the root folder/);
    await expect(fixture.image({ kind: "named", name: "missing:1" })).rejects.toMatchObject({
      owner: "task",
      message: expect.stringMatching(/missing:1.*pull access denied/),
    });
    expect(service.boxes.size).toBe(0);
  });
});

describe("a Dockerfile for Daytona", () => {
  const flat = (text, network = true) =>
    flatten({
      path: "Dockerfile",
      text,
      prefix: "s",
      parents: new Map([["base:2", "parent"]]),
      contextStage: "c",
      addFolder: "c/files",
      network,
    });

  it("keeps its meaning among other Dockerfiles' stages", () => {
    const { stages, last } = flat(`ARG V=2 NOTE='a "$b"'
FROM --platform=$BUILDPLATFORM base:$V AS Builder
ARG NOTE OTHER OWN=1
RUN --mount=type=cache,target=/c --mount=target=/src make \\
  all
COPY <<EOF /file
COPY /etc/passwd /x
EOF
FROM builder
COPY --chown=1 --from=0 /a /b
COPY --from=other:1 /a /b
COPY ["a b", "/"]
ADD ../a.tgz https://example.invalid/b /to/`);
    expect(last).toBe("s-1");
    expect(stages.join("")).toBe(`FROM --platform=linux/amd64 parent AS s-0
ARG NOTE="a \\"\\$b\\"" OTHER OWN=1
RUN --mount=type=cache,target=/c --mount=target=/src,from=c make   all
COPY <<EOF /file
COPY /etc/passwd /x
EOF
FROM s-0 AS s-1
COPY --from=s-0 --chown=1 /a /b
COPY --from=other:1 /a /b
COPY --from=c ["a b", "/"]
ADD c/files/a.tgz https://example.invalid/b /to/
`);
  });

  it("cannot ask for a network that the run denies", () => {
    expect(flat("FROM a\nRUN --network=host x", false).stages).toEqual([
      "FROM a AS s-0\nRUN --network=none x\n",
    ]);
  });

  it.each([
    ["FROM a\nONBUILD RUN x", /line 2.*ONBUILD/],
    ["# escape=`\nFROM a", /escape character/],
    ["FROM a\nCOPY <<EOF file /to/\nx\nEOF", /heredoc and files/],
  ])("is refused by name: %j", (text, words) => expect(() => flat(text)).toThrow(words));
});

it("finds the end of a command's output, however it is split", () => {
  const text = fc.string({ unit: fc.constantFrom("\u0001", "a", "b") });
  const property = fc.property(text, text, fc.integer({ min: 1, max: 6 }), (output, later, size) => {
    const stream = new SpoolReader(Buffer.from("\u0001abc"));
    const file = Buffer.from(`${output}\u0001abc${later}`);
    let taken = "";
    while (!stream.ended) taken += stream.take(file.subarray(stream.offset, stream.offset + size));
    expect(taken).toBe(output);
  });
  fc.assert(property, { seed: 1 });
});
