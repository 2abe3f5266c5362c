import { existsSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import type { NetworkRequest } from "@benchgate/registry";
import { describe, expect, it, onTestFinished } from "vitest";
import { shareDownloads } from "#test/downloads";
import { describeWith, engine } from "#test/needs";
import { startSandbox, testServices } from "../../../downloads/test/sandboxes.js";
import { hello } from "../../test/web.js";
import { createNetworks } from "../networks.js";

async function open(mode: "public" | "no-network", changes: Partial<NetworkRequest> = {}) {
  const services = testServices();
  shareDownloads(services.home);
  const scratchDir = join(services.home, "a-long-name-".repeat(10));
  const network = await createNetworks(services).open({
    policies: { baseline: { mode }, agent: { mode }, verifier: { mode } },
    forceProxy: false,
    needsService: true,
    scratchDir,
    log: join(services.home, "network.log"),
    signal: new AbortController().signal,
    ...changes,
  });
  onTestFinished(() => network.close().then(() => undefined));
  return { services, network, scratchDir };
}

const http = createServer(hello);
const service = (connection) => http.emit("connection", connection);
const get = (url, user = "agent") => ({ command: ["wget", "-qO-", url], user });

describe("a trial's network", () => {
  it.each([
    ["public", false],
    ["no-network", false],
    ["no-network", true],
  ] as const)("makes nothing for %s with no service (forceProxy: %s)", async (mode, forceProxy) => {
    const { network, scratchDir } = await open(mode, { needsService: false, forceProxy });
    expect(network.spec).toEqual({ network: { mode }, mounts: [], env: {} });
    expect(existsSync(scratchDir)).toBe(false);
  });
});

describeWith([engine], "the channel", () => {
  it.each(["local", "docker"] as const)(
    "serves any user of a %s sandbox with no network, also after a time-out",
    async (provider) => {
      const { services, network, scratchDir } = await open("no-network");
      const sandbox = await startSandbox(services, provider, "busybox", network.spec);
      const url = await network.attach(sandbox, service);

      const killer = ["sh", "-c", "killall node; sleep 600"];
      expect((await sandbox.exec({ command: killer, timeoutSec: 1 })).timedOut).toBe(true);

      expect((await sandbox.exec(get(url))).stdout).toBe(`hello from ${new URL(url!).host}`);
      expect(statSync(dirname(network.spec.mounts[1]!.source)).mode & 0o777).toBe(0o700);
      await network.enter("verifier");
      await sandbox.dispose();
      expect(await network.close()).toEqual([]);
      expect(readdirSync(scratchDir)).toEqual([]);
    },
  );

  it("carries megabytes both ways, past the end of one direction", async () => {
    const { services, network } = await open("no-network");
    const sandbox = await startSandbox(services, "local", "debian", network.spec);
    const url = await network.attach(sandbox, (connection) => {
      const chunks: Buffer[] = [];
      connection
        .on("data", (chunk) => chunks.push(chunk))
        .on("end", () => connection.end(Buffer.concat(chunks)));
    });
    const script = `import os, socket
sent = os.urandom(8 << 20)
link = socket.create_connection(("127.0.0.1", ${new URL(url!).port}))
link.sendall(sent); link.shutdown(socket.SHUT_WR)
print(link.makefile("rb").read() == sent)`;
    expect((await sandbox.exec({ command: ["python3", "-c", script] })).stdout).toBe("True\n");
  });

  it("starts a forwarder that the task killed again on its port, during a phase and between two", async () => {
    const { services, network } = await open("no-network");
    const sandbox = await startSandbox(services, "local", "busybox", network.spec);
    const url = await network.attach(sandbox, service);
    const kill =
      "pid=$(pidof benchgate-link) && kill -9 $pid && while [ -e /proc/$pid ]; do sleep 0.01; done";
    const run = (script) => sandbox.exec({ command: ["sh", "-c", script], timeoutSec: 60 });

    await network.enter("agent");
    expect((await run(`${kill} && until wget -qO- ${url}; do sleep 0.1; done`)).stdout).toContain("hello");
    await network.enter("baseline");
    expect((await run(`${kill} && ! wget -qO- ${url}`)).exitCode).toBe(0);
    await network.ensureWorking();
    expect((await sandbox.exec(get(url))).stdout).toContain("hello");

    expect((await run(`${kill} && busybox rm /bin/sh`)).exitCode).toBe(0);
    await expect(network.ensureWorking()).resolves.toBeUndefined();
    expect(await network.close()).toMatchObject([{ kind: "network-lost" }]);
  });

  it("leads the proxy back to the sandbox's servers, for tunnels and with paths and Host as sent", async () => {
    const { services, network } = await open("public", { forceProxy: true, needsService: false });
    const sandbox = await startSandbox(services, "local", "debian", network.spec);
    await network.attach(sandbox);
    const script = `import http.client, http.server, threading
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write((self.path + " " + self.headers["Host"]).encode())
threading.Thread(target=http.server.HTTPServer(("127.0.0.3", 80), Echo).serve_forever, daemon=True).start()
print("127.0.0.3 shop.test", file=open("/etc/hosts", "a"), flush=True)
plain, tunnel = [http.client.HTTPConnection("127.0.0.1", 23128) for _ in range(2)]
tunnel.set_tunnel("shop.test", 80)
for client, url in (plain, "http://shop.test/a/../b"), (plain, "http://127.0.0.3/c"), (tunnel, "/d"):
    client.request("GET", url, headers={"Host": "virtual"}); print(client.getresponse().read().decode())`;
    const { stdout } = await sandbox.exec({ command: ["python3", "-c", script], timeoutSec: 60 });
    expect(stdout).toBe("/a/../b virtual\n/c virtual\n/d virtual\n");
    expect(await network.close()).toEqual([]);
  });

  it.each([
    ["sockets", 0, "channel-unavailable"],
    ["Node", 1, "node-unavailable"],
  ])("names passCredentials where the sandbox does not see the host's %s", async (_, kept, kind) => {
    const { services, network } = await open("no-network");
    const sandbox = await startSandbox(services, "local", "busybox", {
      mounts: [network.spec.mounts[kept]!],
    });
    await expect(network.attach(sandbox, service)).rejects.toMatchObject({
      kind,
      owner: "infrastructure",
      message: expect.stringContaining("passCredentials"),
    });
  });
});
