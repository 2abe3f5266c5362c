import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import fc from "fast-check";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, namespaces, service } from "#test/needs";
import { linesOf } from "../../testing/src/sandbox/assertions.js";
import { Fixture } from "../../testing/src/sandbox/case.js";
import { sha256 } from "@benchgate/task";
import { Link } from "../src/local/network/link.js";
import { Router } from "../src/local/network/router.js";
import { TcpFlow } from "../src/local/network/tcp.js";
import { UdpFlow } from "../src/local/network/udp.js";
import { localSubject } from "./local-subject.js";

afterEach(() => void vi.restoreAllMocks());

describe("local's router", () => {
  it("takes any bytes from a sandbox without failing", async () => {
    // So no socket is opened.
    const connects = [TcpFlow, UdpFlow].map(({ prototype }) =>
      vi.spyOn(prototype, "connect").mockReturnValue(),
    );
    const fail = vi.fn();
    const router = new Router({ servers: new Map(), privateRanges: null }, () => undefined, fail);
    const bytes = fc.uint8Array({ maxLength: 100, size: "max" });
    const packets = fc.tuple(bytes, fc.constantFrom(0x40, 0x45, 0x4f, 0x60), fc.constantFrom(1, 6, 17));
    const receive = fc.property(packets, ([random, version, protocol]) => {
      const shaped = Buffer.from(random);
      Object.assign(
        shaped,
        version === 0x60 ? { 0: version, 6: protocol } : { 0: version, 6: 0, 7: 0, 9: protocol },
      );
      for (const packet of [Buffer.from(random), shaped, shaped]) router.receive(packet);
    });
    fc.assert(receive, { seed: 1, numRuns: 3000 });
    await new Promise(setImmediate);
    router.close();
    expect([...connects.map(({ mock }) => mock.calls.length > 0), fail.mock.calls]).toEqual([true, true, []]);
  });
});

describeWith([namespaces, service("the test root folders", "BENCHGATE_TEST_ROOTS")], "local's link", () => {
  /** Drops the packets with these numbers. */
  function lose(prototype, method: string, numbers: number[]) {
    const real = prototype[method];
    let count = 0;
    return vi.spyOn(prototype, method).mockImplementation(function (packet) {
      if (!numbers.includes(++count)) real.call(this, packet);
    });
  }

  it("carries a stream whole although packets are lost both ways", async () => {
    const spies = [
      lose(Link.prototype, "send", [1, 9, 40, 41, 90]),
      lose(Router.prototype, "receive", [2, 7, 30, 60]),
    ];
    const server = createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
    await once(server.listen(0, "127.0.0.1"), "listening");
    const base = { kind: "root", path: `${process.env.BENCHGATE_TEST_ROOTS}/debian` } as const;
    const fixture = new Fixture(await localSubject(tempFolder(), base));
    onTestFinished(() => fixture.cleanUp().finally(() => server.close()));

    const stdin = randomBytes(2 << 20);
    const script = `python3 -c 'import socket, sys, threading
link = socket.create_connection(("host.docker.internal", ${(server.address() as AddressInfo).port}), 60)
threading.Thread(target=lambda: (link.sendall(sys.stdin.buffer.read()), link.shutdown(socket.SHUT_WR))).start()
sys.stdout.buffer.write(link.makefile("rb").read())' | sha256sum`;
    const sandbox = await fixture.start({ network: { mode: "public" } });
    expect(await linesOf(sandbox, script, { stdin })).toEqual([`${sha256(stdin)}  -`]);
    for (const spy of spies) expect(spy.mock.calls.length).toBeGreaterThan(90);
  });
});
