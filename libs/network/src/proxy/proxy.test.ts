import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as httpServer } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import type { NetworkPolicy } from "@benchgate/task";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { tempFolder } from "#test/files";
import { PUBLIC, fakeWeb, listening } from "../../test/web.js";
import { MAX_CONNECTIONS, SocketFolder } from "../channel/sockets.js";
import { MAX_LINES } from "./log.js";
import { internet } from "./outside.js";
import { EgressProxy } from "./proxy.js";

const only = (...allowedHosts: string[]): NetworkPolicy => ({ mode: "allowlist", allowedHosts });
const echo = () => createServer((socket) => socket.pipe(socket));
const tunnelTo = (target) => `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`;
const get = (url, more = "Connection: close\r\n") => `GET ${url} HTTP/1.1\r\nHost: other.org\r\n${more}\r\n`;

async function start(
  baseline: NetworkPolicy,
  web,
  agent = baseline,
  { privateHosts = [], listed = [] } = {},
) {
  const log = join(tempFolder(), "network.log");
  const proxy = new EgressProxy(
    { policies: { baseline, agent, verifier: baseline }, log, privateHosts },
    web.outside,
  );
  const inside = { locate: async () => ({ is: "outside", addresses: listed }) as const };
  const port = await listening(
    createServer({ allowHalfOpen: true }, (client) => proxy.accept(client, inside)),
  );

  function send(text: string) {
    const socket = connect(port, "127.0.0.1").on("error", () => undefined);
    let received = "";
    socket.on("data", (chunk) => (received += chunk)).write(text);
    return {
      socket,
      sees: (part) => vi.waitFor(() => expect(received).toContain(part), { timeout: 60_000 }),
      all: new Promise<string>((resolve) => socket.on("close", () => resolve(received))),
    };
  }
  return { proxy, send, log: () => readFileSync(log, "utf8").replace(/^\S+ /gm, "") };
}

describe("the egress proxy", () => {
  it("tunnels to the addresses that it resolved once, with bytes that came early", async () => {
    const web = await fakeWeb(echo());
    const { proxy, send, log } = await start(only("a.org"), web);
    const client = send(`${tunnelTo("a.org:22")}early`);
    client.socket.end(" late");
    expect(await client.all).toBe("HTTP/1.1 200 Connection Established\r\n\r\nearly late");
    expect(web).toMatchObject({ resolved: ["a.org"], connected: [`${PUBLIC.join()} 22`] });
    expect(await proxy.close()).toEqual([]);
    expect(log()).toBe("baseline allowed a.org:22\n");
  });

  it("passes on a plain request under the URL's host, without the proxy's headers", async () => {
    const server = httpServer((request, reply) => {
      reply.setHeader("Set-Cookie", ["a=1", "b=2"]).write(`${request.url} ${request.rawHeaders.join(" ")} `);
      request.pipe(reply);
    });
    const { send } = await start(only("a.org"), await fakeWeb(server));
    const headers = "Connection: close\r\nProxy-Authorization: x\r\nTransfer-Encoding: chunked\r\n";
    const reply = await send(`${get("http://a.org:81/p?q", headers)}4\r\nbody\r\n0\r\n\r\n`).all;
    expect(reply).toMatch(/^HTTP\/1.1 200 OK\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2/);
    expect(reply).toMatch(/\/p\?q Host a.org:81 Connection close Transfer-Encoding chunked .*body/s);
  });

  it("judges each request on a connection, and answers them in order", async () => {
    const { send } = await start(only("a.org"), await fakeWeb());
    const reply = await send(get("http://a.org/", "").repeat(12) + get("http://b.org/")).all;
    expect(reply.match(/HTTP\/1.1 \d+/g)).toEqual([...Array(12).fill("HTTP/1.1 200"), "HTTP/1.1 403"]);
  });

  it("refuses an unlisted name without resolving it, and gives one warning", async () => {
    const web = await fakeWeb();
    const { proxy, send, log } = await start(only("a.org"), web);
    for (const text of [tunnelTo("b.org:443"), tunnelTo("b.org:443"), get("http://c.org/?key=secret")]) {
      expect(await send(text).all).toMatch(/^HTTP\/1.1 403 .*\r\n\r\n.*is not in allowed_hosts\n$/s);
    }
    expect(web).toMatchObject({ resolved: [], connected: [] });
    expect(await proxy.close()).toEqual([
      {
        kind: "network-refused",
        message: "The egress proxy refused b.org (baseline), c.org (baseline). network.log says why.",
      },
    ]);
    expect(log()).toBe(
      "baseline refused b.org:443 it is not in allowed_hosts\nbaseline refused c.org:80 it is not in allowed_hosts\n",
    );
  });

  it.each(["inner.org", "mixed.org", "10.0.0.1", "0xa.1", "[::ffff:10.0.0.1]"])(
    "decides against %s, which is listed but not public",
    async (host) => {
      const web = await fakeWeb(echo(), {
        names: { "inner.org": ["fd00::1"], "mixed.org": [...PUBLIC, "10.0.0.1"] },
      });
      const { send } = await start(only("inner.org", "mixed.org", "10.0.0.0/8", "::/0"), web);
      for (const text of [tunnelTo(`${host}:80`), get(`http://${host}/`)]) {
        expect(await send(text).all).toMatch(/^HTTP\/1.1 403 .*not public \(private\)/);
      }
      expect(web.connected).toEqual([]);
    },
  );

  it("connects to privateHosts where the policy allows them, and to no other private host", async () => {
    const web = await fakeWeb(undefined, { names: { "mirror.org": ["10.1.0.7"], "db.org": ["10.2.0.7"] } });
    const policy = only("mirror.org", "db.org");
    const { send } = await start(policy, web, policy, { privateHosts: ["10.1.0.0/16"] });
    expect(await send(get("http://mirror.org/")).all).toContain("hello from mirror.org");
    expect(await send(get("http://db.org/")).all).toContain("not public (private)");
    expect(await send(get("http://10.1.0.7/")).all).toContain("not in allowed_hosts");
    expect(web.connected).toEqual(["10.1.0.7 80"]);
  });

  it.each([
    [{ mode: "public" }, "8.8.4.4", ["8.8.4.4 80"]],
    [{ mode: "public" }, "10.0.0.1", []],
    [only("8.8.4.0/24"), "8.8.4.4", ["8.8.4.4 80"]],
    [only("a.org"), "8.8.4.4", [`${PUBLIC.join()} 80`]],
  ] as const)(
    "under %j, with %s in the sandbox's hosts file, connects to %j",
    async (policy, address, connected) => {
      const web = await fakeWeb();
      const { send } = await start(policy, web, policy, { listed: [address] });
      await send(get("http://a.org/")).all;
      expect(web.connected).toEqual(connected);
    },
  );

  it.each([
    ["EMFILE", true],
    ["ENOTFOUND", false],
  ])("takes %s for its own failure: %s", async (code, isOurs) => {
    const web = await fakeWeb();
    web.outside.resolve = () => Promise.reject(Object.assign(new Error(code), { code }));
    const { proxy, send } = await start({ mode: "public" }, web);
    await send(get("http://a.org/")).all;
    expect([Boolean(proxy.failure), proxy.unreachable("baseline"), proxy.unreachable("agent")]).toEqual([
      isOurs,
      ["a.org:80"],
      [],
    ]);
  });

  it("cuts the connections that a new phase forbids, and no others", async () => {
    const { proxy, send } = await start({ mode: "public" }, await fakeWeb(echo()), only("a.org"));
    const [kept, cut] = [send(tunnelTo("a.org:1")), send(tunnelTo("b.org:1"))];
    await Promise.all([kept.sees("200"), cut.sees("200")]);
    proxy.enter("agent");
    await cut.all;
    kept.socket.write("still here");
    await kept.sees("still here");
  });

  it("does not connect for a request whose phase ended while its name was resolved", async () => {
    const web = await fakeWeb();
    const { proxy, send } = await start({ mode: "public" }, web, { mode: "no-network" });
    web.outside.resolve = async () => (proxy.enter("agent"), PUBLIC);
    expect(await send(tunnelTo("a.org:1")).all).toBe("");
    expect(await send(tunnelTo("a.org:1")).all).toContain("this phase has no network");
    expect(web.connected).toEqual([]);
  });

  it("answers 502 and warns for a host that it cannot reach", async () => {
    const { proxy, send } = await start(
      { mode: "public" },
      await fakeWeb(echo(), { names: { "a.org": [] } }),
    );
    expect(await send(get("http://a.org/")).all).toMatch(/^HTTP\/1.1 502 .*ENOTFOUND/);
    expect(await proxy.close()).toMatchObject([{ kind: "network-failed" }]);
  });

  it.each([
    ["nothing", "", /^HTTP\/1.1 502 /],
    ["nonsense", "nonsense\r\n\r\n", /^HTTP\/1.1 502 /],
    ["a status below 100", "HTTP/1.1 042 X\r\n\r\n", /^$/],
    ["half a body", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", /(^|half\r\n)$/],
  ])("makes no whole reply of a server that sends %s", async (_, text, expected) => {
    const web = await fakeWeb(createServer((socket) => socket.resume().end(text)));
    const { send } = await start({ mode: "public" }, web);
    expect(await send(get("http://a.org/")).all).toMatch(expected);
  });

  it.each([get("/"), get("ftp://a.org/"), tunnelTo("a.org"), "\x16\x03\x01"])(
    "answers 400 to %j",
    async (text) => {
      const { send } = await start({ mode: "public" }, await fakeWeb());
      expect(await send(text).all).toMatch(/^HTTP\/1.1 400 /);
    },
  );

  it("caps its log, and still lists what a later phase is refused", async () => {
    const { proxy, send, log } = await start(only(), await fakeWeb());
    for (let index = 0; index < MAX_LINES + 20; index++) await send(tunnelTo(`h${index}.org:1`)).all;
    proxy.enter("verifier");
    await send(tunnelTo("last.org:1")).all;
    expect((await proxy.close())[0]!.message).toContain("h4.org (baseline) and others.");
    expect(log().split("\n").slice(MAX_LINES)).toEqual([
      "baseline refused more, which are not listed",
      expect.stringContaining("verifier refused last.org:1"),
      "",
    ]);
  });
});

it("connects to the next of the given addresses where the first refuses", async () => {
  const socket = internet.connect(["::1", "127.0.0.1"], await listening(echo()));
  await once(socket, "connect");
  expect(socket.remoteAddress).toBe("127.0.0.1");
  socket.destroy();
});

it.runIf(process.platform === "linux")("drops the connections to a socket past its bound", async () => {
  const sockets = await SocketFolder.create(tempFolder());
  onTestFinished(() => sockets.close());
  const path = join(sockets.path, await sockets.listen((connection) => connection.write("hi")));
  for (let index = 0; index < MAX_CONNECTIONS; index++) await once(connect(path), "data");
  expect(await connect(path).toArray()).toEqual([]);
});
