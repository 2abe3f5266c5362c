import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, it } from "vitest";
import { built } from "#test/cli";
import { shareDownloads } from "#test/downloads";
import { FORBIDDEN, type Internet, PUBLIC, fakeInternet, startInternet } from "#test/fake-internet";
import { type Files, taskFiles, tempFolder } from "#test/files";
import { describeWith, engine } from "#test/needs";

/** Prints how a connection to each HOST:PORT fares. Port 7 must echo a megabyte after our side has closed. */
const CLIENT = `
import os, socket, sys, threading

def fare(host, port):
    try: connection = socket.create_connection((host, int(port)), 20)
    except socket.gaierror: return "unknown"
    except ConnectionRefusedError: return "refused"
    sent = os.urandom(1 << 20)
    def send():
        try: connection.sendall(sent); connection.shutdown(socket.SHUT_WR)
        except OSError: pass
    threading.Thread(target=send).start()
    try: return "echo" if connection.makefile("rb").read() == sent else "cut"
    except OSError: return "cut"

print(*(fare(*target.split(":")) for target in sys.argv[1:]))
`;
const connect = (...targets: string[]) => `env -i /usr/bin/python3 -c '${CLIENT}' ${targets.join(" ")}`;

/** Echoes on port 7 of TCP and UDP, on every address. */
const ECHO = `
import socket, socketserver, threading
class Stream(socketserver.StreamRequestHandler):
    def handle(self): self.wfile.write(self.rfile.read())
class Datagram(socketserver.BaseRequestHandler):
    def handle(self): self.request[1].sendto(self.request[0], self.client_address)
for server in socketserver.TCPServer(("", 7), Stream), socketserver.UDPServer(("", 7), Datagram), socketserver.UDPServer(("127.0.0.1", 53), Datagram):
    threading.Thread(target=server.serve_forever).start()
print("ready", flush=True)
threading.Event().wait()
`;
const SERVE = `{ python3 -c '${ECHO}' & } | head -1 >/dev/null`;
const datagram = (host: string, port: number) => `python3 -c '
import socket
link = socket.socket(type=socket.SOCK_DGRAM); link.settimeout(20)
try: link.sendto(b"echo", ("${host}", ${port})); print(link.recv(9).decode())
except PermissionError: print("refused")'`;

const ADDRESS = `${PUBLIC.public}:7`;
const OFFLINE_AGENT = '[agent]\nnetwork_mode = "no-network"\n';
const allowing = (...hosts: string[]) =>
  `network_mode = "allowlist"\nallowed_hosts = ${JSON.stringify(hosts)}\n`;

const home = shareDownloads(join(process.env.HOME!, "benchgate"));

describeWith([engine, ...fakeInternet], "programs that ignore the proxy variables", () => {
  let internet: Internet;
  beforeAll(async () => void (internet = await startInternet({ engine: true })), 120_000);
  afterAll(() => internet.stop());

  async function trial(
    sandbox: string,
    toml: string,
    agent: string[],
    verifier: string[],
    files: Files = {},
  ) {
    const script = (lines: string[]) => ["#!/bin/bash", ...lines, ""].join("\n");
    const { "benchgate.yaml": config = "{}", ...ofTask } = files;
    const task = {
      "task.toml": toml,
      "solution/solve.sh": script(agent),
      "tests/test.sh": script([...verifier, "echo 1 > /logs/verifier/reward.txt"]),
    };
    const cwd = tempFolder({ "benchgate.yaml": config, ...taskFiles({ ...task, ...ofTask }, "task") });
    const before = internet.arrivals().length;
    const [program, ...words] = [...internet.onHost, process.execPath, built(), "run", "--json"];
    const child = spawn(program!, [...words, "-p", "task", "-a", "oracle", "-e", sandbox], {
      cwd,
      env: { ...process.env, BENCHGATE_HOME: home, DOCKER_HOST: internet.dockerHost },
      stdio: ["ignore", "pipe", "ignore"],
    });
    const document = JSON.parse(await text(child.stdout));
    expect(document).toMatchObject({ trials: [{ error: null }] });
    const lines = (file: string) => {
      const path = join(document.jobDir, document.trials[0].name, file);
      return existsSync(path) ? readFileSync(path, "utf8").trimEnd().split("\n") : [];
    };
    return {
      agent: lines("agent/oracle.txt"),
      verifier: lines("verifier/test-stdout.txt"),
      log: lines("network.log").map((line) => line.split(" ").slice(1, 4).join(" ")),
      arrivals: new Set(internet.arrivals().slice(before)),
    };
  }

  for (const sandbox of ["docker", "local"]) {
    it(`reach nothing offline, and then the public internet, on ${sandbox}`, async () => {
      const targets = ["public.test:7", ADDRESS, "mirror.test:7", `${FORBIDDEN.private}:7`, "absent.test:7"];
      const result = await trial(
        sandbox,
        "",
        [connect(...targets), datagram(PUBLIC.public, 7)],
        [
          connect(...targets, "public.test:8"),
          "getent ahostsv4 public.test | head -1 | cut -d. -f1,2",
          "RES_OPTIONS=use-vc getent hosts public.test | cut -d. -f1,2",
        ],
        { "benchgate.yaml": "network: agent-offline\n" },
      );
      expect(result).toEqual({
        agent: ["unknown refused unknown refused unknown", "refused"],
        verifier: ["echo echo unknown cut unknown cut", "198.19", "198.19"],
        log: [
          ...["public.test", "mirror.test", "absent.test"].map((name) => `agent refused ${name}`),
          "verifier allowed public.test:7",
          `verifier allowed ${ADDRESS}`,
          "verifier refused mirror.test",
          `verifier refused ${FORBIDDEN.private}:7`,
          "verifier failed public.test:8",
        ],
        arrivals: new Set([`${FORBIDDEN.resolver} udp 53`, `${PUBLIC.public} tcp 7`]),
      });
    });

    it(`reach the listed hosts and the task's own servers, also after killing the forwarder, on ${sandbox}`, async () => {
      const result = await trial(
        sandbox,
        `[agent]\n${allowing("public.test")}[verifier]\n${allowing(PUBLIC.public)}`,
        [
          SERVE,
          connect("public.test:7", ADDRESS, "other.test:7", "localhost:7", "127.77.0.7:7"),
          datagram("127.0.0.1", 53),
          datagram(PUBLIC.public, 7),
          "getent hosts public.test | cut -d' ' -f1 > /app/stand-in",
          "for each in /proc/[0-9]*; do grep -qs ^benchgate-link $each/comm && kill -9 ${each#/proc/}; done",
        ],
        [connect("public.test:7", "$(cat /app/stand-in):7", ADDRESS, "11.0.0.2:7")],
      );
      expect(result).toMatchObject({
        agent: ["echo refused unknown echo echo", "echo", "refused"],
        verifier: ["unknown cut echo cut"],
        arrivals: new Set([`${FORBIDDEN.resolver} udp 53`, `${PUBLIC.public} tcp 7`]),
      });
      expect(result.log).toContain("verifier refused public.test:7");
    });

    it(`have no name resolved that the policy refuses, on ${sandbox}`, async () => {
      const visit = [connect("public.test:7", ADDRESS)];
      expect(
        await trial(sandbox, `[environment]\n${allowing("other.test")}${OFFLINE_AGENT}`, visit, visit),
      ).toMatchObject({
        agent: ["unknown refused"],
        verifier: ["unknown refused"],
        arrivals: new Set(),
      });
    });
  }

  const compose = (main: object, networks = {}) => ({
    "environment/docker-compose.yaml": JSON.stringify({
      services: {
        main,
        side: { image: process.env.BENCHGATE_TEST_IMAGE, command: ["python3", "-c", ECHO], ...main },
      },
      networks,
    }),
  });
  const VISIT = [
    "until (: </dev/tcp/side/7) 2>/dev/null; do sleep 0.2; done",
    connect("side:7", "public.test:7", `${FORBIDDEN.private}:7`),
  ];

  it("reach their side services too, under the guard", async () => {
    const files = { ...compose({}), "benchgate.yaml": "networkGuard: always\n" };
    expect(await trial("docker", OFFLINE_AGENT, VISIT, VISIT, files)).toMatchObject({
      agent: ["echo unknown refused"],
      verifier: ["echo echo cut"],
    });
  });

  it("stay inside where the Compose file gives main only an internal network", async () => {
    const files = compose({ networks: ["back"] }, { back: { internal: true } });
    const visit = [VISIT[0]!, connect("side:7", "public.test:7")];
    expect(await trial("docker", OFFLINE_AGENT, [VISIT[0]!], visit, files)).toMatchObject({
      verifier: ["echo unknown"],
      arrivals: new Set(),
    });
  });
});
