/**
 * Two network namespaces that lead nowhere else. One plays the user's machine, the "host". The other plays every
 * other machine. Each address echoes on port 7 of TCP and UDP, answers DNS, and serves HTTP on port 80, where
 * `?redirect=URL` and `?status=CODE` choose the reply, and `/v2/` is an image registry.
 */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Need, namespaces, program, root } from "./needs.js";

export const fakeInternet: Need[] = [root, namespaces, program("ip"), program("nsenter")];

export const PUBLIC = { public: "11.1.1.1", public6: "2600:1::1" };
export const FORBIDDEN = {
  host: "11.0.0.1",
  host6: "2600:2::1",
  private: "10.9.9.9",
  private192: "192.168.7.7",
  private6: "fd00:7::9",
  carrier: "100.64.7.7",
  linkLocal: "169.254.7.7",
  /** The host's resolver. Only its port 53 is open to guarded code. */
  resolver: "10.9.9.53",
};
export const REGISTRY = `${PUBLIC.public}:80`;
const NAMES = { "public.test": PUBLIC.public, "mirror.test": FORBIDDEN.private };

/**
 * Python that prints, as JSON, how each of its arguments answers: `{"11.1.1.1": "tcp udp", "10.9.9.9": ""}`.
 * An argument is an address or a name.
 */
export const PROBE = `
import json, socket, sys
from concurrent.futures import ThreadPoolExecutor

def answers(host, kind):
    try:
        family, _, _, _, address = socket.getaddrinfo(host, 7, type=kind)[0]
        with socket.socket(family, kind) as connection:
            connection.settimeout(10)
            connection.connect(address)
            connection.send(b"ping")
            return connection.recv(4) == b"ping"
    except OSError:
        return False

def ways(host):
    return " ".join(name for name, kind in [("tcp", socket.SOCK_STREAM), ("udp", socket.SOCK_DGRAM)] if answers(host, kind))

print(json.dumps(dict(zip(sys.argv[1:], ThreadPoolExecutor(32).map(ways, sys.argv[1:])))))
`;

export interface Internet {
  /** A command's first words that make it run on the host. */
  onHost: string[];
  /** The address of the host's own Podman, which has the Debian test image. Empty without one. */
  dockerHost: string;
  /** What has arrived so far, as `ADDRESS tcp 7`, `ADDRESS udp 53` or `ADDRESS http /path`. */
  arrivals(): string[];
  stop(): Promise<void>;
}

const run = promisify(execFile);
const ENGINE_SCRIPT = join(import.meta.dirname, "../../scripts/engine.sh");

/** Podman's default network, with IPv6 too. */
const ENGINE_NETWORK = {
  cniVersion: "0.4.0",
  name: "podman",
  plugins: [
    {
      ...{ type: "bridge", bridge: "cni-podman0", isGateway: true, ipMasq: true },
      ipam: {
        type: "host-local",
        routes: [{ dst: "0.0.0.0/0" }, { dst: "::/0" }],
        ranges: [[{ subnet: "10.88.0.0/16" }], [{ subnet: "fd00:88::/64" }]],
      },
    },
  ],
};
export const ENGINE_GATEWAY = "10.88.0.1";

export async function startInternet({ engine = false } = {}): Promise<Internet> {
  const dir = mkdtempSync("/var/tmp/fake-internet-");
  const [log, resolvConf] = [join(dir, "arrivals"), join(dir, "resolv.conf")];
  writeFileSync(log, "");
  writeFileSync(resolvConf, `nameserver ${FORBIDDEN.resolver}\n`);
  const engineEnv = {
    PATH: process.env.PATH,
    BENCHGATE_ENGINE_DIR: join(dir, "engine"),
    BENCHGATE_ENGINE_CGROUPS: "no-conmon",
  };
  const children: ChildProcess[] = [];

  async function ready(...command: string[]) {
    const child = spawn(command[0]!, command.slice(1), { stdio: ["pipe", "pipe", "inherit"] });
    children.push(child);
    await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    if (child.exitCode !== null) throw new Error(`${command.join(" ")} ended`);
    return String(child.pid);
  }
  const newNamespace = () => ready("unshare", "--net", "sh", "-c", "echo ready; exec cat");
  const inside = (pid: string) => ["nsenter", `--net=/proc/${pid}/ns/net`];
  const script = (pid: string, lines: string[]) =>
    run("nsenter", [inside(pid)[1]!, "sh", "-ec", lines.join("\n")]);
  const serve = (pid: string, addresses: string[]) =>
    ready(
      ...inside(pid),
      ...[process.execPath, join(import.meta.dirname, "fake-internet/servers.mjs")],
      JSON.stringify({ addresses, names: NAMES, log }),
    );

  let dockerHost = "";
  async function startEngine() {
    mkdirSync(join(dir, "engine/networks"), { recursive: true });
    writeFileSync(join(dir, "engine/networks/podman.conflist"), JSON.stringify(ENGINE_NETWORK));
    const settings = join(dir, "engine/.config/containers");
    mkdirSync(settings, { recursive: true });
    writeFileSync(
      join(settings, "registries.conf"),
      `[[registry]]\nlocation = "${REGISTRY}"\ninsecure = true\n`,
    );
    dockerHost = (await run(ENGINE_SCRIPT, ["start"], { env: engineEnv })).stdout.trim();
    const pid = readFileSync(join(dir, "engine/pid"), "utf8").trim();
    await run("nsenter", [
      "-t",
      pid,
      "--mount",
      "mount",
      "--no-mtab",
      "--bind",
      resolvConf,
      "/etc/resolv.conf",
    ]);
    const url = `http://engine/images/create?fromSrc=-&repo=${process.env.BENCHGATE_TEST_IMAGE}`;
    const load = 'tar -C "$0/debian" -c . | curl -sSf --unix-socket "$1" -X POST -T - "$2"';
    await run("sh", ["-c", load, process.env.BENCHGATE_TEST_ROOTS!, dockerHost.replace("unix://", ""), url]);
    return pid;
  }

  async function stop() {
    for (const child of children) child.kill("SIGKILL");
    if (engine) await run(ENGINE_SCRIPT, ["stop"], { env: engineEnv });
    rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  }

  try {
    const [host, world] = [await (engine ? startEngine() : newNamespace()), await newNamespace()];
    const { host: own, host6: own6, ...others } = FORBIDDEN;
    const ofWorld = [...Object.values(PUBLIC), ...Object.values(others)];
    // Addresses are usable at once.
    const up = ["echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad", "ip link set lo up"];
    await script(world, up);
    await script(host, [
      ...up,
      `ip link add wan up type veth peer name wan netns ${world}`,
      `ip address add ${own}/30 dev wan`,
      `ip address add ${own6}/126 dev wan`,
      "ip route add default via 11.0.0.2",
      "ip route add default via 2600:2::2",
    ]);
    await script(world, [
      "ip link set wan up",
      "ip address add 11.0.0.2/30 dev wan",
      "ip address add 2600:2::2/126 dev wan",
      ...ofWorld.map((address) => `ip address add ${address} dev wan`),
    ]);
    await Promise.all([serve(world, ofWorld), serve(host, [own, own6, "127.0.0.1"])]);
    const withResolver = [
      "unshare",
      "--mount",
      "sh",
      "-c",
      'mount --bind "$0" /etc/resolv.conf && exec "$@"',
    ];
    return {
      onHost: [...inside(host), ...withResolver, resolvConf],
      dockerHost,
      arrivals: () => readFileSync(log, "utf8").split("\n").filter(Boolean),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
