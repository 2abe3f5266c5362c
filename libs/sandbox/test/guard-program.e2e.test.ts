import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, namespaces, program } from "#test/needs";
import { PROTOCOL } from "../src/netlink/netlink.js";
import { guardProgram } from "../src/docker/guard/program.js";
import { routerMessages } from "../src/docker/guard/routed-link.js";
import { SystemCalls } from "../src/docker/guard/system-calls.js";

describeWith([namespaces, program("qemu-aarch64"), program("qemu-x86_64")], "the guard's program", () => {
  it.each([
    ["amd64", "qemu-x86_64"],
    ["arm64", "qemu-aarch64"],
  ] as const)(
    "for %s makes system calls from a request in pieces, and outlives its input",
    async (architecture, emulator) => {
      const text = "0123456789\n".repeat(1000);
      const folder = tempFolder({ text });
      const file = join(folder, "program");
      writeFileSync(file, guardProgram(architecture), { mode: 0o755 });
      const child = spawn("unshare", ["--map-root-user", "--net", emulator, file]);
      onTestFinished(() => void child.kill("SIGKILL"));

      async function write(bytes: Buffer) {
        for (const piece of [bytes.subarray(0, 2), bytes.subarray(2, 20), bytes.subarray(20)]) {
          child.stdin.write(piece);
          await sleep(5);
        }
      }
      async function read(length: number): Promise<Buffer> {
        const bytes = child.stdout.read(length);
        return bytes ?? once(child.stdout, "readable").then(() => read(length));
      }
      const calls = new SystemCalls({ write, read }, architecture);
      expect(await calls.readFile(join(folder, "text"))).toBe(text);
      expect(await calls.readFile(join(folder, "absent"))).toBe("");
      await expect(calls.netlink("setting a link", PROTOCOL.route, routerMessages())).rejects.toThrow(
        "setting a link gives ENODEV",
      );
      child.stdin.end();
      await sleep(200);
      expect([child.exitCode, child.signalCode]).toEqual([null, null]);
    },
  );
});
