import { describe, expect, it } from "vitest";
import { forbiddenKind } from "./addresses.js";
import { privateHostProblem, resolvePrivateHosts } from "./private-hosts.js";

describe("privateHosts", () => {
  it.each(["mirror", "Mirror.example.org.", "10.1.2.3", "10.1.0.0/16", "fd00::/8"])("takes %s", (entry) =>
    expect(privateHostProblem(entry)).toBeNull(),
  );

  it.each([
    "http://mirror",
    "mirror:5000",
    "*.example.org",
    "10.1.2.3/16",
    "10.1.0.0/33",
    "10.1",
    "10.1.2.256",
    "",
  ])("refuses %j", (entry) => expect(privateHostProblem(entry)).toContain(`"${entry}" is not`));

  it("opens what it lists, in every spelling, and nothing beside it", async () => {
    const allowed = await resolvePrivateHosts(["10.1.0.0/16", "FD00:0::1"]);
    const addresses = ["10.1.255.1", "::ffff:10.1.0.1", "64:ff9b::a01:1", "fd00::1", "10.2.0.1", "fd00::2"];
    expect(addresses.map((address) => forbiddenKind(address, [], allowed))).toEqual([
      ...[null, null, null, null],
      ...["private", "private"],
    ]);
  });
});
