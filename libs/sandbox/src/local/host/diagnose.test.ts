import { describe, expect, it } from "vitest";
import { diagnose } from "./diagnose.js";
import { findHost } from "./host.js";

const settings = (values: Record<string, string>) => (name: string) => values[name] ?? null;
const appArmor = settings({ "kernel.apparmor_restrict_unprivileged_userns": "1" });

describe("why the local provider cannot work", () => {
  it("names the system, or the missing programs", () => {
    expect(() => findHost("darwin")).toThrow(/needs Linux, and this is darwin.*-e docker/);
    expect(() => findHost("linux", ["/no-such-folder"])).toThrow(/unshare, nsenter.*Install util-linux/);
  });

  it("blames AppArmor only where it restricts this user", () => {
    const output = "unshare: write failed /proc/self/uid_map: Operation not permitted";
    expect(diagnose(output, "/home", false, appArmor)).toMatch(/^AppArmor.*userns=0.*uid_map/);
    expect(diagnose(output, "/home", true, appArmor)).toMatch(/inside a container/);
    expect(diagnose(output, "/home", false, settings({}))).toMatch(/inside a container/);
  });

  it("names the home when an overlay does not mount", () => {
    const output = "mount: frame/benchgate-sandbox: wrong fs type, bad option, bad superblock on overlay";
    expect(diagnose(output, "/my home", false, appArmor)).toMatch(/in \/my home\. Set BENCHGATE_HOME/);
  });
});
