import { describe, expect, it } from "vitest";
import { resolversOf } from "./addresses.js";

describe("a sandbox's resolv.conf", () => {
  it("stands in for the host's first three servers, and keeps the rest", () => {
    const servers = ["127.0.0.53", "fe80::1%eth0 # router", "junk", "10.0.0.2", "10.0.0.3"];
    const text = `search corp.test\n${servers.map((server) => `nameserver\t${server}\n`).join("")}options ndots:2`;
    expect(resolversOf(text)).toEqual({
      text: "nameserver 192.0.0.1\nnameserver 192.0.0.2\nnameserver 192.0.0.3\nsearch corp.test\noptions ndots:2\n",
      servers: new Map([
        ["192.0.0.1", "127.0.0.53"],
        ["192.0.0.2", "fe80::1%eth0"],
        ["192.0.0.3", "10.0.0.2"],
      ]),
    });
  });

  it("leads to the host's loopback where the host names no server", () => {
    expect([...resolversOf("").servers]).toEqual([["192.0.0.1", "127.0.0.1"]]);
  });
});
