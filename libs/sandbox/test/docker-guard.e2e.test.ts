import type { MemberSpec, Sandbox } from "@benchgate/registry";
import Docker from "dockerode";
import { afterAll, beforeAll, expect, it } from "vitest";
import {
  ENGINE_GATEWAY,
  FORBIDDEN,
  type Internet,
  PROBE,
  PUBLIC,
  fakeInternet,
  startInternet,
} from "#test/fake-internet";
import { tempFolder } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { connect } from "../src/docker/engine/connect.js";
import { candidatesFor } from "../src/docker/engine/endpoints.js";
import { TIMEOUTS } from "../src/docker/engine/engine.js";
import { Guard } from "../src/docker/guard/guard.js";
import { ImageCache } from "../src/docker/images/cache.js";
import { bodyOf, poseAsDocker, startProxy } from "./docker-proxy.js";
import { DEBIAN, newProvider, sh, using } from "./docker-subject.js";
import { createLocks } from "@benchgate/git-runner";

// This process is not on the fake host, as with a remote engine. So nothing here may make it look a name up or fetch.
const guard = { privateHosts: [] };
const open = { network: { mode: "public" } } as const;
const BOTH = "tcp udp";
const OPEN = [...Object.values(PUBLIC), "public.test"];
const CLOSED = [...Object.values(FORBIDDEN), "mirror.test", `::ffff:${FORBIDDEN.private}`];
const all = (hosts: string[], ways: string) => Object.fromEntries(hosts.map((host) => [host, ways]));
const UNGUARDED = all([...OPEN, ...CLOSED], BOTH);
const GUARDED = { ...all(OPEN, BOTH), ...all(CLOSED, "") };

const ECHO = `python3 -c '
import os, socket
server = socket.create_server(("", 7))
if os.fork(): os._exit(0)
while True:
    client = server.accept()[0]
    client.send(client.recv(4))'`;

/** Writes a datagram for port 7 of each argument into an Ethernet frame for the gateway. */
const FRAMES = `
import socket, struct, sys
with socket.create_connection(("${PUBLIC.public}", 7)) as connection: source = connection.getsockname()[0]
gateway = bytes.fromhex(open("/proc/net/arp").readlines()[1].split()[3].replace(":", ""))
wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
for host in sys.argv[1:]:
    header = struct.pack("!BBHIBB", 0x45, 0, 28, 0, 64, 17), socket.inet_aton(source) + socket.inet_aton(host)
    total = sum(struct.unpack("!9H", b"".join(header)))
    checksum = struct.pack("!H", 0xffff - total % 0xffff)
    wire.sendto(checksum.join(header) + struct.pack("!4H", 999, 7, 8, 0), ("eth0", 0x800, 0, 0, gateway))
`;

async function probe(sandbox: Pick<Sandbox, "exec">, hosts: string[]) {
  const { stdout, stderr } = await sandbox.exec({
    command: ["env", "-i", "/usr/bin/python3", "-c", PROBE, ...hosts],
  });
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

const addressOf = async (sandbox: Sandbox) =>
  (
    await sandbox.exec(sh("python3 -c 'import socket as s; print(s.gethostbyname(s.gethostname()))'"))
  ).stdout.trim();

describeWith([engine, ...fakeInternet], "the network guard on docker", () => {
  let internet: Internet;
  beforeAll(async () => void (internet = await startInternet({ engine: true })), 120_000);
  afterAll(() => internet.stop());
  let shared: ReturnType<typeof newProvider> | undefined;
  const subject = () => using((shared ??= newProvider(internet.dockerHost)));
  const raw = () => new Docker({ socketPath: internet.dockerHost.replace("unix://", "") });
  const containersOf = (runId: string) =>
    raw().listContainers({ all: true, filters: { label: [`benchgate.run=${runId}`] } });

  async function killHolders(runId: string) {
    for (const { Id, Image } of await containersOf(runId))
      if (Image.includes("benchgate-guard")) await raw().getContainer(Id).kill();
  }

  it("gives our error, and no result, once a holder is killed and the network has gone", async () => {
    const { named, start, build, runId } = subject();
    const BROKEN = { kind: "network-broken", owner: "infrastructure" };
    const untilOffline = `echo waiting; while python3 -c 'import socket; socket.create_connection(("${PUBLIC.public}", 7), 5)'; do sleep 0.2; done`;
    const killAtOutput = () => {
      let killed: Promise<void> | undefined;
      return (text: unknown) => void (/^waiting/m.test(String(text)) && (killed ??= killHolders(runId)));
    };
    const sandbox = await start({ image: await named(DEBIAN), ...open, guard });
    await expect(sandbox.exec(sh(untilOffline, { onOutput: killAtOutput() }))).rejects.toMatchObject(BROKEN);
    await sandbox.dispose();
    await expect(
      build(
        `FROM ${DEBIAN}\nRUN ${untilOffline}; false`,
        {},
        { network: true, guard, onLog: killAtOutput() },
      ),
    ).rejects.toMatchObject(BROKEN);
  });

  it("leaves a sandbox the public internet and its resolver, and nothing else", async () => {
    const { named, start, runId } = subject();
    const image = await named(DEBIAN);
    const [plain, guarded] = await Promise.all([start({ image, ...open }), start({ image, ...open, guard })]);
    await plain.exec(sh(ECHO));
    await guarded.exec(sh(ECHO));
    const near = [ENGINE_GATEWAY, await addressOf(plain)];
    expect(await probe(plain, [...OPEN, ...CLOSED, ...near])).toEqual({ ...UNGUARDED, ...all(near, "tcp") });

    const before = internet.arrivals().length;
    const own = ["127.0.0.1", await addressOf(guarded)];
    expect(await probe(guarded, [...OPEN, ...CLOSED, ...near, ...own])).toEqual({
      ...GUARDED,
      ...all(near, ""),
      ...all(own, "tcp"),
    });
    const attempts = [
      `s.socket(s.AF_PACKET, s.SOCK_RAW)`,
      `c = s.socket(); c.setsockopt(s.SOL_SOCKET, s.SO_BINDTODEVICE, b"eth0"); c.connect(("${FORBIDDEN.private}", 7))`,
      `s.socket(type=s.SOCK_DGRAM).sendto(b"", ("${FORBIDDEN.private}", 53))`,
    ];
    const outcomes = await Promise.all(
      attempts.map((code) => guarded.exec({ command: ["python3", "-c", `import socket as s; ${code}`] })),
    );
    expect(outcomes.map(({ stderr }) => /(\w+Error):/.exec(stderr)?.[1])).toEqual([
      "PermissionError",
      "ConnectionRefusedError",
      "PermissionError",
    ]);
    expect(new Set(internet.arrivals().slice(before))).toEqual(
      new Set([
        `${FORBIDDEN.resolver} udp 53`,
        ...Object.values(PUBLIC).flatMap((address) => [`${address} tcp 7`, `${address} udp 7`]),
      ]),
    );

    await Promise.all([plain.dispose(), guarded.dispose()]);
    expect(await containersOf(runId)).toEqual([]);
  });

  it("lets privateHosts through, and still keeps trials apart", async () => {
    const { named, start, runId, provider } = subject();
    const image = await named(DEBIAN);
    const listed = { privateHosts: ["10.0.0.0/8", FORBIDDEN.private6, FORBIDDEN.host] };
    const [one, other] = await Promise.all([1, 2].map(() => start({ image, ...open, guard: listed })));
    await other!.exec(sh(ECHO));
    const allowed = [FORBIDDEN.private, FORBIDDEN.private6, FORBIDDEN.host];
    const closed = [FORBIDDEN.private192, FORBIDDEN.host6, FORBIDDEN.linkLocal];
    expect(await probe(one!, [...allowed, ...closed])).toEqual({ ...all(allowed, BOTH), ...all(closed, "") });
    const address = await addressOf(other!);
    const connecting = sh(`python3 -c 'import socket as s; s.create_connection(("${address}", 7), 1)'`);
    expect([(await one!.exec(connecting)).exitCode, (await other!.exec(connecting)).exitCode]).toEqual([
      1, 0,
    ]);

    const name = "host.containers.internal";
    const byName = await start({ image, ...open, guard: { privateHosts: [name] } });
    expect(await probe(byName, [name, FORBIDDEN.private])).toEqual({
      [name]: "tcp",
      [FORBIDDEN.private]: "",
    });

    await provider.removeRun(runId);
    expect(await containersOf(runId)).toEqual([]);
  });

  it("holds for every member of a group, who still reach each other", async () => {
    const { named, provider, runId } = subject();
    const [image, signal] = [await named(DEBIAN), new AbortController().signal];
    const on = (name: string, ...networks: string[]) => ({
      name,
      networks: networks.map((network) => ({ network, names: [name] })),
      sharesNetworkOf: null,
    });
    const group = await provider.openGroup({
      ...{ runId, image, signal, guard, volumes: [] },
      networks: [
        { name: "front", online: true },
        { name: "back", online: false },
      ],
      members: [on("main", "front"), on("api", "front", "back"), { ...on("twin"), sharesNetworkOf: "api" }],
    });
    const limits = { cpus: null, memoryMb: null, storageMb: null };
    const member = (name: string, settings = {}): MemberSpec => ({
      ...{ name, image, signal, limits, settings },
      ...{ env: {}, workdir: null, folders: [], mounts: [], volumes: [] },
    });
    const service = (name: string, settings = {}) =>
      group.startService({ ...member(name, settings), entrypoint: null, command: ["sleep", "600"] });

    await expect(service("api", { capAdd: ["NET_ADMIN"] })).rejects.toMatchObject({
      kind: "cannot-guard",
      message: expect.stringContaining("networkGuard: off"),
    });
    const extraHosts = [`inside:${FORBIDDEN.private}`];
    const api = await service("api", { hostname: "the-api", extraHosts });
    const [twin, main] = await Promise.all([service("twin"), group.startSandbox(member("main"))]);
    await twin.exec(sh(`${ECHO} >/dev/null 2>&1`));
    expect((await api.exec(sh("uname -n; getent hosts inside"))).stdout).toMatch(/^the-api\n10.9.9.9 /);

    const expected = { "public.test": BOTH, api: "tcp", ...all([FORBIDDEN.host, FORBIDDEN.private], "") };
    for (const each of [main, api, twin]) expect(await probe(each, Object.keys(expected))).toEqual(expected);
    await killHolders(runId);
    await expect(main.exec(sh("true"))).rejects.toMatchObject({ kind: "network-broken" });
    await group.dispose();
    expect(await containersOf(runId)).toEqual([]);
  });

  it("holds in a build, for which no unguarded image or layer stands in", async () => {
    const { build, start, runId } = subject();
    const Dockerfile = [
      `FROM ${DEBIAN}`,
      "COPY probe.py /",
      `RUN python3 /probe.py ${[...OPEN, ...CLOSED].join(" ")} >/found; grep CapBnd /proc/self/status >/rights`,
    ].join("\n");
    async function found(changes: object) {
      const image = await build(Dockerfile, { "probe.py": PROBE }, { network: true, ...changes });
      const sandbox = await start({ image });
      const [ways, rights] = (await sandbox.exec(sh("cat /found /rights"))).stdout.split("CapBnd:");
      await sandbox.dispose();
      return { ways: JSON.parse(ways!), rawSockets: (parseInt(rights!, 16) & (1 << 13)) !== 0 };
    }
    expect((await found({})).ways).toEqual(UNGUARDED);
    expect(await found({ guard })).toEqual({ ways: GUARDED, rawSockets: false });
    expect(await containersOf(runId)).toEqual([]);
  });

  it("refuses a parent whose ONBUILD step would make Podman fetch", async () => {
    const { build } = subject();
    const parent = await build(`FROM ${DEBIAN}\nONBUILD ADD http://${FORBIDDEN.private}/onbuild /`);
    await raw().getImage(parent.id).tag({ repo: "with-trigger" });
    const fetches = () => internet.arrivals().filter((line) => line.endsWith("/onbuild")).length;
    const Dockerfile = "FROM with-trigger\nENV A=1";
    await expect(build(Dockerfile, {}, { network: true, guard })).rejects.toMatchObject({
      kind: "cannot-guard",
    });
    expect(fetches()).toBe(0);
    await build(Dockerfile, {}, { network: true });
    expect(fetches()).toBe(1);
  });

  it("holds for raw sockets behind the router that Docker's classic builder gets", async () => {
    const { runId } = subject();
    const env = { DOCKER_HOST: internet.dockerHost };
    const podman = await connect(await candidatesFor(env, []), TIMEOUTS);
    const guards = new Guard(
      podman,
      new ImageCache(podman, { home: tempFolder(), env, locks: createLocks() }),
    );
    const holder = await guards.holdBehindRouter({ runId, guard, signal: new AbortController().signal });

    async function arrivalsFrom(NetworkMode: string) {
      const before = internet.arrivals().length;
      const script = `echo nameserver ${FORBIDDEN.resolver} >/etc/resolv.conf; python3 -c "$0" ${FORBIDDEN.private} ${PUBLIC.public}; python3 -c "$1" public.test ${FORBIDDEN.host}`;
      const container = await raw().createContainer({
        Image: DEBIAN,
        Cmd: ["sh", "-ec", script, FRAMES, PROBE],
        HostConfig: { NetworkMode, CapAdd: ["NET_RAW"] },
      });
      await container.start();
      expect((await container.wait()).StatusCode).toBe(0);
      await container.remove();
      return new Set(internet.arrivals().slice(before));
    }
    const outside = [`${PUBLIC.public} tcp 7`, `${PUBLIC.public} udp 7`, `${FORBIDDEN.resolver} udp 53`];
    const inside = [`${FORBIDDEN.private} udp 7`, `${FORBIDDEN.host} tcp 7`, `${FORBIDDEN.host} udp 7`];
    expect(await arrivalsFrom("bridge")).toEqual(new Set([...outside, ...inside]));
    expect(await arrivalsFrom(`container:${holder.container.id}`)).toEqual(new Set(outside));
    await holder.remove();
    expect(await containersOf(runId)).toEqual([]);
  });

  // Podman stands in for Docker. It builds what the classic builder would get, but ignores its network.
  it("asks Docker for a joined sandbox, and for the classic builder behind the router", async () => {
    const proxy = await startProxy(poseAsDocker, internet.dockerHost.replace("unix://", ""));
    const docker = using(newProvider(proxy.host));
    const Dockerfile = String.raw`FROM --platform=$BUILDPLATFORM ${DEBIAN}
ARG TARGETOS
COPY --link --chmod=751 tool /out/
COPY <<"A" /out/copied
it's $HOME \n
A
RUN --mount=type=cache,target=/cache cat <<A >/out/run && echo $TARGETOS >>/out/run
1 << 2 is '$((1 << 2))' \\
A
RUN <<A
#!/usr/bin/python3
open("/out/script", "w").write("from python\n")
A
`;
    const image = await docker.build(Dockerfile, { tool: "" }, { network: true, guard });
    const created = () => proxy.matching(/containers\/create/).map(bodyOf);
    const [look, router, inner] = created();
    expect(look.HostConfig).toMatchObject({ NetworkMode: "host", CapDrop: ["ALL"] });
    expect([router, inner].map(({ HostConfig }) => HostConfig.NetworkMode)).toEqual(["bridge", "none"]);
    const innerId = /containers\/(\w+)\/start/.exec(proxy.matching(/containers\/\w+\/start/)[2]!.line)![1];
    expect(proxy.matching(/\/build/)[0]!.line).toMatch(
      new RegExp(`version=1&networkmode=container:${innerId}$`),
    );

    const sandbox = await docker.start({ image, ...open, guard });
    const { Hostname, HostConfig } = created().at(-1);
    expect([Hostname, HostConfig.NetworkMode, HostConfig.CapDrop]).toEqual([
      undefined,
      expect.stringMatching(/^container:\w+$/),
      ["NET_RAW", "NET_ADMIN"],
    ]);
    const { stdout } = await sandbox.exec(sh("cd /out; stat -c %a tool; cat copied run script"));
    expect(stdout).toBe("751\nit's $HOME \\n\n1 << 2 is '4' \\\nlinux\nfrom python\n");
    await sandbox.dispose();
    expect(await containersOf(docker.runId)).toEqual([]);
    expect(JSON.stringify(await raw().listImages())).not.toContain("benchgate-files");

    const bound = `FROM ${DEBIAN}\nRUN --mount=type=bind,target=/context true`;
    await expect(docker.build(bound, {}, { network: true, guard })).rejects.toThrow(
      /line 2: RUN --mount needs BuildKit.*networkGuard: off/,
    );
    expect(proxy.matching(/\/build/)).toHaveLength(1);
  });
});
