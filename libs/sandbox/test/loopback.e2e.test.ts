import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { providers } from "#test/cli";
import { COMPOSE, home, web } from "#test/compose";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, engine, namespaces } from "#test/needs";
import { hello, listening } from "../../network/test/web.js";

const serve = (port) => `nohup python3 -m http.server ${port} -d /etc >/dev/null 2>&1 &
for _ in $(seq 300); do (: </dev/tcp/127.0.0.1/${port}) 2>/dev/null && break; sleep 0.1; done`;

/** Prints how each URL fared, and fails unless all answered. */
const FETCH = `import sys, urllib.request
def fetch(url):
    try: return urllib.request.urlopen(url, timeout=60).status
    except OSError as error: return getattr(error, "code", "closed")
results = [fetch(url) for url in sys.argv[1:]]
print(*results)
sys.exit(set(results) != {200})`;
const fetch = (...urls) => `python3 -c '${FETCH}' ${urls.join(" ")}`;

async function run(sandbox, agent, { toml = "", solution, tests, more = {} }) {
  const files = {
    "task.toml": toml,
    "solution/solve.sh": `#!/bin/bash\n${solution}\n`,
    "tests/test.sh": `#!/bin/bash\n${tests}\necho $((! $?)) > /logs/verifier/reward.txt\n`,
    ...more,
  };
  const benchgate = createBenchgate({ cwd: tempFolder(taskFiles(files, "task")), home });
  const { jobDir, trials } = await benchgate.run({ path: "task", agent, sandbox, retries: 0 });
  const [{ name, reward, error, warnings }] = trials;
  return {
    reward,
    error,
    said: readFileSync(join(jobDir, name, "verifier/test-stdout.txt"), "utf8").trim(),
    warnings: warnings.map(({ kind }) => kind).filter((kind) => kind.startsWith("network")),
  };
}

describeWith([namespaces], "a task that serves on a port, on local", () => {
  it("scores the oracle 1 and nop 0 side by side, though the host serves on that port too", async () => {
    // The tests of both trials meet here, so that nop's run while the oracle's server does.
    const waiting = [];
    const meeting = createServer((_, reply) => {
      if (waiting.push(reply) === 2) for (const each of waiting.splice(0)) each.end();
    });
    const meet = `${fetch(`http://host.docker.internal:${await listening(meeting)}/`)}`;
    const port = await listening(createServer(hello));
    const tests = `${meet}; ${fetch(`http://localhost:${port}/passwd`)}; code=$?; ${meet}; [ $code = 0 ]`;
    const task = { solution: serve(port), tests };
    expect(await Promise.all(["oracle", "nop"].map((agent) => run("local", agent, task)))).toMatchObject([
      { reward: 1, said: "200\n200\n200" },
      { reward: 0, said: "200\nclosed\n200" },
    ]);
  });
});

for (const { sandbox, needs } of providers) {
  describeWith([...needs, engine], `loopback behind the proxy, on ${sandbox}`, () => {
    const toml = '[verifier]\nnetwork_mode = "no-network"';

    it("is reached by every name and address, also after the agent has killed the forwarder", async () => {
      const hosts = ["shop.test", "late.test", "$(cat /proc/sys/kernel/hostname)", "127.0.0.2"];
      const kill = `for each in /proc/[0-9]*; do grep -qs ^benchgate-link $each/comm && kill -9 \${each#/proc/}; done`;
      const result = await run(sandbox, "oracle", {
        toml,
        solution: `echo '127.0.0.1 shop.test' >> /etc/hosts\n${serve(8123)}\n${kill}`,
        tests: `printf '127.0.0.9\\tother LATE.test # ours\\n' >> /etc/hosts
${fetch(...hosts.map((host) => `http://${host}:8123/passwd`))}`,
      });
      expect(result).toEqual({
        reward: 1,
        error: null,
        said: "200 200 200 200",
        warnings: ["network-lost"],
      });
    });

    it("looks closed where nothing listens, and opens no way out", async () => {
      const result = await run(sandbox, "nop", {
        toml,
        solution: "",
        tests: `printf '127.0.0.1 shop.test\\n10.0.0.1 far.test\\n' >> /etc/hosts
${fetch("http://shop.test:8123/", "http://far.test/")}`,
      });
      expect(result).toEqual({ reward: 0, error: null, said: "closed 403", warnings: ["network-refused"] });
    });
  });
}

describeWith([engine], "a Compose file behind the proxy", () => {
  it("lets main reach its extra_hosts, and a side service by address or with NO_PROXY unset", async () => {
    const side = ["side", "$(getent ahostsv4 side | head -1 | cut -d' ' -f1)"].map(
      (host) => `http://${host}/`,
    );
    const result = await run("docker", "oracle", {
      toml: '[verifier]\nnetwork_mode = "no-network"',
      solution: serve(8123),
      tests: `unset NO_PROXY no_proxy\n${fetch("http://shop.test:8123/passwd", ...side)}`,
      more: {
        [COMPOSE]: `services:
  main: { extra_hosts: ["shop.test:127.0.0.1"], depends_on: { side: { condition: service_healthy } } }
  side: ${web("echo hi >/tmp/index.html")}`,
      },
    });
    expect(result).toEqual({ reward: 1, error: null, said: "200 200 200", warnings: [] });
  });
});
