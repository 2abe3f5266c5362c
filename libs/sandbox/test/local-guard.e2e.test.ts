import { execFile } from "node:child_process";
import { chmodSync, chownSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { FORBIDDEN, fakeInternet, type Internet, PROBE, PUBLIC, startInternet } from "#test/fake-internet";
import { describeWith, service } from "#test/needs";

const HOST_NAME = "host.docker.internal";
const OPEN = [...Object.values(PUBLIC), "public.test"];
const CLOSED = [...Object.values(FORBIDDEN), "mirror.test", HOST_NAME, `::ffff:${FORBIDDEN.private}`];
const probe = `env -i /usr/bin/python3 -c '${PROBE}' ${[...OPEN, ...CLOSED].join(" ")}`;
const reaching = (...hosts: string[]) =>
  Object.fromEntries([...OPEN, ...CLOSED].map((host) => [host, hosts.includes(host) ? "tcp udp" : ""]));

/** Root's own packets, past the routes, to the echo of the host's loopback and of a private host. */
const RAW = `python3 -c 'import socket, struct, time
wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(0x800)); wire.settimeout(30)
for target in "127.0.0.1", "${FORBIDDEN.private}":
    header = struct.pack("!BxH4xBB2x", 0x45, 29, 64, 17) + socket.inet_aton("192.0.0.4") + socket.inet_aton(target)
    wire.sendto(header + struct.pack("!4H", 999, 7, 9, 0) + b"x", ("eth0", 0x800))
    answers = iter(lambda: wire.recvfrom(999), None)
    print({1: "refused", 17: "echoed"}[next(packet[9] for packet, at in answers if at[2] == socket.PACKET_HOST)])'`;

describeWith(
  [...fakeInternet, service("the test root folders", "BENCHGATE_TEST_ROOTS")],
  "local's network",
  () => {
    let internet: Internet;
    let scratch: string;
    beforeAll(async () => {
      scratch = mkdtempSync(join(tmpdir(), "benchgate-local-"));
      chmodSync(scratch, 0o755);
      const checkout = join(import.meta.dirname, "../../..");
      buildSync({
        entryPoints: [join(import.meta.dirname, "local-guard-child.ts")],
        tsconfig: join(checkout, "tsconfig.base.json"),
        banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
        ...{ bundle: true, platform: "node", format: "esm", outfile: join(scratch, "child.mjs") },
      });
      symlinkSync(join(checkout, "node_modules"), join(scratch, "node_modules"));
      internet = await startInternet();
    });
    afterAll(async () => {
      await internet.stop();
      rmSync(scratch, { recursive: true, force: true });
    });

    /** `setUp` changes the host's files for this call alone. */
    async function onHost(uid: number, runs: object, setUp = ":") {
      const folder = mkdtempSync(join(scratch, "home-"));
      chownSync(folder, uid, uid);
      const base = { kind: "root", path: `${process.env.BENCHGATE_TEST_ROOTS}/debian` };
      const child = [
        process.execPath,
        join(scratch, "child.mjs"),
        JSON.stringify({ folder, base, uid, runs }),
      ];
      const [program, ...args] = [...internet.onHost, "sh", "-ec", `${setUp}; exec "$@"`, "sh", ...child];
      const { stdout } = await promisify(execFile)(program!, args, {
        cwd: folder,
        env: { PATH: process.env.PATH },
      });
      return JSON.parse(stdout);
    }

    describe.each([
      ["as root", 0],
      ["without root", 65534],
    ])("%s", (_, uid) => {
      const guard = { privateHosts: [] };

      it("reaches all without the guard, and only the public internet with it, in builds too", async () => {
        const privateHosts = ["mirror.test", "192.168.0.0/16", FORBIDDEN.private6, HOST_NAME];
        const { described, ...said } = await onHost(uid, {
          open: { script: probe },
          openBuild: { script: probe, inBuild: true },
          guarded: { script: probe, guard },
          guardedBuild: { script: probe, guard, inBuild: true },
          listed: { script: probe, guard: { privateHosts } },
        });
        const listed = [
          FORBIDDEN.private,
          `::ffff:${FORBIDDEN.private}`,
          FORBIDDEN.private192,
          ...privateHosts,
        ];
        expect(
          Object.fromEntries(Object.entries(said).map(([name, text]) => [name, JSON.parse(text)])),
        ).toEqual({
          open: reaching(...OPEN, ...CLOSED),
          openBuild: reaching(...OPEN, ...CLOSED),
          guarded: reaching(...OPEN),
          guardedBuild: reaching(...OPEN),
          listed: reaching(...OPEN, ...listed),
        });
        expect(described).toEqual({ limited: false, message: expect.stringContaining("IPv4 and IPv6") });
      });

      it("holds the guard against root's own packets, and asks a resolver on the host's loopback for names alone", async () => {
        const resolver = `python3 -c '${PROBE}' public.test $(sed -n 's/nameserver //p' /etc/resolv.conf)`;
        const said = await onHost(
          uid,
          { open: { script: RAW }, guarded: { script: RAW, guard }, names: { script: resolver, guard } },
          "echo nameserver 127.0.0.1 >resolv.conf; mount --no-mtab --bind resolv.conf /etc/resolv.conf",
        );
        expect(said).toMatchObject({ open: "echoed\nechoed", guarded: "refused\nrefused" });
        expect(JSON.parse(said.names)).toEqual({ "public.test": "tcp udp", "192.0.0.1": "" });
      });

      it("without perl, still has its own ports, and makes the want of a network our error", async () => {
        const ownPort = `python3 -c 'import socket
server = socket.create_server(("", 80)); socket.create_connection(("localhost", 80)); print("served")'`;
        const lookUp = "getent hosts public.test || true";
        const error = {
          kind: "network-unavailable",
          owner: "infrastructure",
          message: expect.stringContaining("Install perl"),
        };
        expect(
          await onHost(
            uid,
            { alone: { script: ownPort }, out: { script: lookUp }, build: { script: lookUp, inBuild: true } },
            "mount --no-mtab --bind /dev/null /usr/bin/perl",
          ),
        ).toEqual({
          described: { limited: true, message: expect.stringContaining("only their own loopback") },
          alone: "served",
          out: error,
          build: error,
        });
      });
    });
  },
);
