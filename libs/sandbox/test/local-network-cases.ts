import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Sandbox } from "@benchgate/registry";
import { assertExplained, linesOf } from "../../testing/src/sandbox/assertions.js";
import { defineCase } from "../../testing/src/sandbox/case.js";

const online = { network: { mode: "public" } } as const;

const PRELUDE = `import errno, hashlib, os, socket, sys, threading, time
HOST, PORT = "host.docker.internal", int(sys.argv[1])
def attempt(host):
    try:
        with socket.create_connection((host, PORT), 30) as s: return s.makefile().read()
    except OSError as error: return errno.errorcode.get(error.errno, repr(error))
`;

const python = (sandbox: Sandbox, port: number, script: string) =>
  linesOf(sandbox, `python3 -c "$SCRIPT" ${port}`, { env: { SCRIPT: PRELUDE + script } });

/** Runs `use` while a server listens on the host's loopback. */
async function withServer(serve: (socket: Socket) => void, use: (port: number) => Promise<void>) {
  const server = createServer({ allowHalfOpen: true }, (socket) =>
    serve(socket.on("error", () => undefined)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  await use((server.address() as AddressInfo).port).finally(() => server.close());
}

const SERVE = `s = socket.socket(); s.bind(("0.0.0.0", PORT)); s.listen()
if os.fork() == 0:
    while True:
        with s.accept()[0] as c: c.send(b"sandbox")
print(attempt("127.0.0.1"))`;

/** The process of ours that carries the sandbox's packets. */
async function linkOf(sandbox: Sandbox): Promise<number> {
  const [namespace] = await linesOf(sandbox, "readlink /proc/self/ns/net");
  const children = readdirSync("/proc/self/task")
    .flatMap((task) => readFileSync(`/proc/self/task/${task}/children`, "utf8").split(" "))
    .filter(Boolean);
  const link = children.find((pid) => {
    try {
      const isLink = readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("benchgate-network");
      return isLink && readlinkSync(`/proc/${pid}/ns/net`) === namespace;
    } catch {
      return false;
    }
  });
  assert.ok(link);
  return Number(link);
}

/** For an image with Python. All their traffic ends on the host's loopback. */
export const networkCases = [
  defineCase("network: a sandbox's ports are neither another's nor the host's", (fixture) =>
    withServer(
      (socket) => socket.end("host"),
      async (port) => {
        const [first, second] = [await fixture.start(online), await fixture.start(online)];
        assert.deepEqual(await python(first, port, SERVE), ["sandbox"]);
        const calls = 'print(attempt("127.0.0.1"), attempt("localhost"), attempt(HOST))';
        assert.deepEqual(await python(second, port, calls), ["ECONNREFUSED ECONNREFUSED host"]);
        assert.deepEqual(await python(second, port, SERVE), ["sandbox"]);
      },
    ),
  ),

  defineCase("network: the next sandbox takes it over only if no packet has passed", async (fixture) => {
    const links = [];
    // A closed connection keeps its port from being bound again for a minute.
    for (const [index, script] of ["pass", SERVE, SERVE].entries()) {
      const sandbox = await fixture.start({ ...online, env: { NO_SPARE: String(index) } });
      links.push(await linkOf(sandbox));
      await python(sandbox, 80, script);
      await sandbox.dispose();
    }
    assert.deepEqual([links[1] === links[0], links[2] === links[1]], [true, false]);
  }),

  defineCase("network: streams arrive whole, in parallel, with slow readers and half closed", (fixture) => {
    const download = randomBytes(4 << 20);
    const digest = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");
    const serve = (socket: Socket) => {
      const chunks: Buffer[] = [];
      socket.on("end", () =>
        socket.end(Buffer.concat([Buffer.from(digest(Buffer.concat(chunks))), download])),
      );
      setTimeout(() => socket.on("data", (chunk: Buffer) => chunks.push(chunk)), 300);
    };
    const script = `def exchange():
    upload = os.urandom(8 << 20)
    with socket.create_connection((HOST, PORT), 60) as s:
        s.sendall(upload); s.shutdown(socket.SHUT_WR); time.sleep(0.3)
        reply = s.makefile("rb").read()
    results.append("%s %s" % (reply[:64].decode() == hashlib.sha256(upload).hexdigest(), hashlib.sha256(reply[64:]).hexdigest()))
results = []
threads = [threading.Thread(target=exchange) for _ in range(8)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(*results, sep="\\n")`;
    return withServer(serve, async (port) => {
      const lines = await python(await fixture.start(online), port, script);
      assert.deepEqual(lines, Array(8).fill(`True ${digest(download)}`));
    });
  }),

  defineCase("network: a refusal and a reset look as they do on the host", async (fixture) => {
    const sandbox = await fixture.start(online);
    const script = `with socket.create_connection((HOST, PORT), 30) as s:
    s.send(b"?")
    try: s.recv(1)
    except ConnectionResetError: print("reset")`;
    let closed = 0;
    await withServer(
      (socket) => socket.once("data", () => socket.resetAndDestroy()),
      async (port) => assert.deepEqual(await python(sandbox, (closed = port), script), ["reset"]),
    );
    assert.deepEqual(await python(sandbox, closed, "print(attempt(HOST))"), ["ECONNREFUSED"]);
  }),

  defineCase(
    "network: more connections and datagrams than are open at once all get through",
    async (fixture) => {
      const sandbox = await fixture.start(online);
      await withServer(
        (socket) => socket.end("host").resume(),
        async (port) => {
          assert.deepEqual(await python(sandbox, port, "print({attempt(HOST) for _ in range(1100)})"), [
            "{'host'}",
          ]);
        },
      );
      const echo = createSocket("udp4");
      echo.on("message", (data, { port }) => echo.send(data, port, "127.0.0.1"));
      await once(echo.bind(0, "127.0.0.1"), "listening");
      const script = `def echoes(size):
    with socket.socket(type=socket.SOCK_DGRAM) as s:
        data = os.urandom(size); s.settimeout(30); s.connect((HOST, PORT)); s.send(data)
        return s.recv(65535) == data
print({echoes(size) for size in [*range(300), 60001]})`;
      assert.deepEqual(await python(sandbox, echo.address().port, script).finally(() => echo.close()), [
        "{True}",
      ]);
    },
  ),

  defineCase("network: when what carries it dies, commands end with our error", async (fixture) => {
    const sandbox = await fixture.start(online);
    const link = await linkOf(sandbox);
    const running = sandbox.exec({
      command: ["sh", "-c", "echo; sleep 600"],
      onOutput: () => process.kill(link, "SIGKILL"),
    });
    await assertExplained(running, { owner: "infrastructure", message: /network broke/ });
    await assert.rejects(sandbox.exec({ command: ["true"] }), { kind: "network-broken" });
  }),

  defineCase("network: a sandbox that kills all it can keeps it", (fixture) =>
    withServer(
      (socket) => socket.end("host"),
      async (port) => {
        const sandbox = await fixture.start(online);
        await sandbox.exec({ command: ["sh", "-c", "kill -9 -1"] });
        assert.deepEqual(await python(sandbox, port, "print(attempt(HOST))"), ["host"]);
      },
    ),
  ),
];
