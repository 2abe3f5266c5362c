import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as secureServer } from "node:https";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { providers } from "#test/cli";
import { shareDownloads } from "#test/downloads";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, engine, program } from "#test/needs";
import { internet } from "../src/proxy/outside.js";
import { fakeWeb, hello, listening } from "./web.js";

// The proxy's DNS and its last hop lead to servers on loopback. All else is real.
vi.mock("../src/proxy/outside.js", () => ({ internet: {} }));

/** Prints how each URL fared. */
const FETCH = `import sys, urllib.request
for url in sys.argv[1:]:
    try: print(urllib.request.urlopen(url).read().decode())
    except OSError as error: print("403" if "403" in str(error) else error)
`;
const fetch = (...urls) => `python3 -c '${FETCH}' ${urls.join(" ")}`;
const BOTH = fetch("http://a.test/", "http://b.test/");

const home = shareDownloads(join(process.env.HOME!, "benchgate"));

async function trial(sandbox, toml, { agent = BOTH, verifier = BOTH, setting = "task", files = {} } = {}) {
  const cwd = tempFolder({
    "benchgate.yaml": `network: "${setting}"\n`,
    ...taskFiles(
      {
        "task.toml": toml,
        "solution/solve.sh": `#!/bin/bash\n${agent}\n`,
        "tests/test.sh": `#!/bin/bash\n${verifier}\necho 1 > /logs/verifier/reward.txt\n`,
        ...files,
      },
      "task",
    ),
  });
  const benchgate = createBenchgate({ cwd, home });
  const { jobDir, trials } = await benchgate.run({ path: "task", agent: "oracle", sandbox, retries: 0 });
  const [{ name, error, warnings }] = trials;
  expect(error).toBeNull();
  const lines = (file) => {
    const path = join(jobDir, name, file);
    return existsSync(path) ? readFileSync(path, "utf8").trimEnd().split("\n") : [];
  };
  return {
    agent: lines("agent/oracle.txt"),
    verifier: lines("verifier/test-stdout.txt"),
    log: lines("network.log").map((line) => line.split(" ").slice(1, 4).join(" ")),
    warnings: warnings.filter(({ kind }) => kind.startsWith("network")).map(({ message }) => message),
  };
}

async function online(options?) {
  const web = await fakeWeb(undefined, options);
  Object.assign(internet, web.outside);
  return web;
}

/** An HTTPS server for git.test that holds one repository, and its certificate. */
function gitServer() {
  const cwd = tempFolder({ "repo/README": "cloned\n" });
  const script = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
      -subj /CN=git.test -addext subjectAltName=DNS:git.test
    cd repo && git init -q && git add . && git -c user.name=test -c user.email=test@a.test commit -qm first
    git update-server-info`;
  execFileSync("sh", ["-ec", script], { cwd, stdio: "pipe" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  const secure = secureServer({ key, cert }, (request, reply) => {
    const path = join(cwd, "repo/.git", new URL(request.url!, "https://git.test").pathname);
    if (existsSync(path)) reply.end(readFileSync(path));
    else reply.writeHead(404).end();
  });
  return { secure, cert };
}

const [A, B] = ["hello from a.test", "hello from b.test"];

for (const { sandbox, needs } of providers) {
  describeWith([...needs, engine, program("openssl")], `the network of a trial on ${sandbox}`, () => {
    it("lets Python and git reach the listed hosts, and no others", async () => {
      const { secure, cert } = gitServer();
      const web = await online({ secure });
      const result = await trial(
        sandbox,
        '[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["*.a.test", "git.test"]',
        {
          agent: `export GIT_SSL_CAINFO=/solution/cert
            git clone -q https://git.test/ repo && cat repo/README
            git clone -q https://b.test/ other 2>&1 | grep -o 403`,
          verifier: fetch("http://www.a.test/", "http://a.test/", "https://b.test/"),
          files: { "solution/cert": cert },
        },
      );
      expect(result).toEqual({
        agent: ["cloned", "403"],
        verifier: ["hello from www.a.test", "403", "403"],
        log: [
          "agent allowed git.test:443",
          "agent refused b.test:443",
          "verifier allowed www.a.test:80",
          "verifier refused a.test:80",
          "verifier refused b.test:443",
        ],
        warnings: [expect.stringContaining("refused b.test (agent), a.test (verifier), b.test (verifier).")],
      });
      expect(new Set(web.resolved)).toEqual(new Set(["git.test", "www.a.test"]));
    });

    it("gives the agent less than the environment has", async () => {
      await online();
      const result = await trial(sandbox, '[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.test"]');
      expect(result).toMatchObject({ agent: [A, "403"], verifier: [A, B] });
    });

    it("gives the agent more than the environment has", async () => {
      await online();
      const toml = '[environment]\nnetwork_mode = "no-network"\n[agent]\nnetwork_mode = "public"';
      expect(await trial(sandbox, toml)).toMatchObject({ agent: [A, B], verifier: ["403", "403"] });
    });

    it("with agent-offline, keeps the verifier online, also after the agent's time-out", async () => {
      await online();
      const changes = { setting: "agent-offline", agent: "sleep 600" };
      expect(await trial(sandbox, "[agent]\ntimeout_sec = 1", changes)).toMatchObject({ verifier: [A, B] });
    });

    it("with agent-offline, refuses the agent what its task allows", async () => {
      await online();
      const result = await trial(sandbox, '[agent]\nnetwork_mode = "public"', { setting: "agent-offline" });
      expect(result).toMatchObject({ agent: ["403", "403"], verifier: [A, B] });
    });

    it("with proxy, leaves a public task no way out of its own, and not the host's loopback", async () => {
      await online({ names: { "b.test": ["192.168.0.1"] } });
      const port = await listening(createServer(hello));
      const devices = "tail -n +2 /proc/net/route | cut -f1 | sort -u";
      const agent = `${devices}; ${fetch(`http://127.0.0.1:${port}/`)}`;
      expect(await trial(sandbox, "", { setting: "proxy", agent })).toMatchObject({
        agent: ["lo", expect.stringContaining("Connection refused")],
        verifier: [A, "403"],
      });
    });
  });
}
