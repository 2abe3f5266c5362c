import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, program } from "#test/needs";
import { makeKey } from "#test/sshd";
import { tarOf } from "./archive.js";
import { repairKey } from "./key.js";
import { LAST_FILE, uploadScript } from "./scripts.js";
import { dependenciesOf } from "./uploads.js";

describeWith([program("ssh-keygen")], "a pasted key", () => {
  const formats = { OpenSSH: [], PEM: ["-t", "ecdsa", "-m", "PEM"], PKCS8: ["-t", "ecdsa", "-m", "PKCS8"] };

  describe.each(Object.entries(formats))("in the format %s", (_, options) => {
    it("is repaired after spaces, a literal \\n, CRLF, quotes or a lost final newline", () => {
      const { key, publicKey } = makeKey(join(tempFolder(), "key"), ...options);
      const pastes = [" ", "\\n", "\\r\\n", "\r\n", "", "\n  "].map((text) => key.replaceAll("\n", text));
      for (const pasted of [...pastes, key.trim(), JSON.stringify(key)]) {
        const file = join(tempFolder({ key: repairKey(pasted) }), "key");
        const derived = execFileSync("sh", ["-c", 'chmod 600 "$0" && ssh-keygen -y -f "$0"', file]);
        expect(derived.toString().trim().split(" ")[1]).toBe(publicKey.split(" ")[1]);
      }
    });

    it("is named as locked, public or cut short", () => {
      const { key, publicKey } = makeKey(join(tempFolder(), "key"), ...options, "-a", "1", "-N", "made up");
      expect(() => repairKey(key.replaceAll("\n", " "))).toThrow("is locked with a passphrase");
      expect(() => repairKey(publicKey)).toThrow("is a public key");
      expect(() => repairKey(key.slice(0, 100))).toThrow("is not a whole private key");
    });
  });
});

describe("an upload", () => {
  async function upload(home, entries, length?) {
    const all = [...entries, { path: LAST_FILE, text: "" }].map((it) => ({
      ...it,
      path: `build/${it.path}`,
    }));
    const input = (await buffer(tarOf(all))).subarray(0, length);
    const env = { PATH: process.env.PATH, BENCHGATE_HOME: home };
    return spawnSync("sh", ["-c", uploadScript("build")], { input, env }).status;
  }

  it("appears whole or not at all, and a second leaves the first as it is", async () => {
    const home = tempFolder();
    const file = (path) => [{ path, text: "x" }];
    expect(await upload(home, file("cut"), 1024)).not.toBe(0);
    expect(readdirSync(join(home, "builds"))).toEqual([]);
    expect([await upload(home, file("first")), await upload(home, file("second"))]).toEqual([0, 0]);
    expect(readdirSync(join(home, "builds"), { recursive: true }).sort()).toEqual([
      "build",
      "build/complete",
      "build/first",
    ]);
  });

  it("resolves each dependency as the installed package does, and holds no other", async () => {
    const made = (path, text, manifest = {}) => ({
      [`${path}/package.json`]: JSON.stringify(manifest),
      [`${path}/index.js`]: `module.exports = ${text};`,
    });
    const project = tempFolder({
      ...made("node_modules/benchgate", "0", {
        dependencies: { "@x/a": "1", b: "1" },
        devDependencies: { c: "1" },
      }),
      ...made("store/a", '"a with " + require("b")', {
        dependencies: { b: "2" },
        optionalDependencies: { d: "1" },
      }),
      ...made("store/node_modules/b", '"b2"'),
      ...made("node_modules/b", '"b1"'),
      ...made("node_modules/c", '"c"'),
    });
    mkdirSync(join(project, "node_modules/@x"));
    symlinkSync(join(project, "store/a"), join(project, "node_modules/@x/a"));
    const home = tempFolder();
    expect(await upload(home, dependenciesOf(join(project, "node_modules/benchgate")))).toBe(0);
    const cwd = join(home, "builds/build");
    const printed = execFileSync(process.execPath, ["-p", '[require("@x/a"), require("b")].join()'], { cwd });
    expect(printed.toString()).toBe("a with b2,b1\n");
    expect(readdirSync(join(cwd, "packages"))).toHaveLength(3);
  });
});
