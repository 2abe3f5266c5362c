import { networkInterfaces } from "node:os";
import { forbiddenKind, ownAddresses } from "@benchgate/task";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { allows, parseTarget } from "./policy.js";

describe("the address guard", () => {
  it.each([
    ["loopback", "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 ::ffff:7f00:1 64:ff9b::7f00:1"],
    ["private", "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fc00::1 fd00:ec2::254 64:ff9b::a00:1"],
    ["link-local", "169.254.169.254 fe80::1 ::ffff:169.254.169.254"],
    ["carrier-grade NAT", "100.64.0.1 100.100.100.200 100.127.255.255"],
    ["multicast", "224.0.0.1 239.255.255.250 ff02::1"],
    ["unspecified", "0.0.0.0 0.1.2.3 ::"],
    ["reserved", "240.0.0.1 255.255.255.255 192.0.0.192 192.0.2.1 198.18.0.1 203.0.113.1 168.63.129.16"],
    ["reserved", "2001:db8::1 fec0::1 ::7f00:1 ::ffff:0:7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 100::1"],
    ["malformed", "0x7f.1 2130706433 localhost fe80::1%eth0"],
  ])("forbids as %s: %s", (kind, addresses) => {
    for (const address of addresses.split(" ")) expect(forbiddenKind(address, []), address).toBe(kind);
  });

  it("forbids the deprecated IPv4-compatible spelling of loopback", () => {
    expect(forbiddenKind("::127.0.0.1", [])).not.toBeNull();
  });

  it.each(["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])(
    "lets %s through",
    (address) => expect(forbiddenKind(address, [])).toBeNull(),
  );

  it.each(["8.8.8.8", "::ffff:8.8.8.8", "64:ff9b::808:808", "9.9.9.9", "2606:4700:0::1111"])(
    "forbids %s where the host has it",
    (address) => {
      expect(forbiddenKind(address, ["8.8.8.8", "9.9.9.0/24", "2606:4700::1111"])).toBe("the host's own");
    },
  );

  it("knows the address of every interface", async () => {
    const own = await ownAddresses();
    const addresses = Object.values(networkInterfaces()).flatMap((list) =>
      list!.map(({ address }) => address),
    );
    expect(new Set(addresses.map((address) => forbiddenKind(address, own)))).toEqual(
      new Set(["the host's own"]),
    );
  });

  it("sees one address in all its numeric spellings", () => {
    const spellings = fc.property(fc.uint8Array({ minLength: 4, maxLength: 4 }), (array) => {
      const bytes = [...array];
      const number = Buffer.from(array).readUInt32BE();
      const octal = bytes.map((byte) => `0${byte.toString(8)}`).join(".");
      const short = `${bytes[0]}.${number & 0xffffff}`;
      for (const written of [number, `0X${number.toString(16)}`, octal, short, `${bytes.join(".")}.`]) {
        expect(parseTarget(`${written}:80`)).toEqual({ host: bytes.join("."), port: 80 });
      }
    });
    fc.assert(spellings, { seed: 1 });
  });
});

describe("an allow-list", () => {
  const allowedHosts = ["a.org", "*.b.org", "8.8.8.8", "9.9.0.0/16", "2606:4700::/32"];
  const allowed = (host) => allows({ mode: "allowlist", allowedHosts }, parseTarget(`${host}:443`)!.host);

  it.each(["a.org", "A.ORG.", "x.b.org", "x.y.b.org", "8.8.8.8", "9.9.255.1", "[2606:4700:0::1]"])(
    "allows %s",
    (host) => expect(allowed(host)).toBe(true),
  );

  it.each(["x.a.org", "b.org", "xb.org", "a.org.c.org", "8.8.8.9", "9.10.0.1", "[2606:4701::1]"])(
    "does not allow %s",
    (host) => expect(allowed(host)).toBe(false),
  );

  it.each([
    "a.org",
    "a.org:0",
    "a.org:65536",
    "c.org@a.org:1",
    "c.org/.b.org:1",
    ".b.org:1",
    "::1:1",
    "1.256.1.1:1",
  ])("takes %s for no target", (authority) => expect(parseTarget(authority)).toBeNull());
});
