import { readFileSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { expect, it, vi } from "vitest";
import { createBenchgate } from "@benchgate/platform";
import { providers } from "#test/cli";
import { BUSYBOX, COMPOSE, DEBIAN, get, home, passesIf, script, trial, web } from "#test/compose";
import { LEAST_AUDIT, OWN_IMAGE, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine, namespaces } from "#test/needs";
import { internet } from "../../network/src/proxy/outside.js";
import { fakeWeb } from "../../network/test/web.js";

// The proxy's DNS and its last hop lead to servers on loopback. All else is real.
vi.mock("../../network/src/proxy/outside.js", () => ({ internet: {} }));

describeWith([engine], "a Compose environment", () => {
  it("starts in order, by name, with its builds, variables, files and volumes", async () => {
    const result = await trial(
      {
        "task.toml": '[environment]\nnetwork_mode = "no-network"\nenv = { WHO = "task" }',
        [COMPOSE]: `
services:
  main:
    environment: { WHO: compose, OWN: main }
    volumes: [made:/made:ro, ./data:/data, ./data/seed:/seed:ro, "\${HOST_AGENT_LOGS_PATH}:/logs/agent"]
    command: sh -c 'cp /made/file /early; sleep infinity'
    depends_on:
      job: { condition: service_completed_successfully }
      one: { condition: service_healthy }
  job:
    image: ${BUSYBOX}
    command: sh -c 'sleep 0.5; echo made > /made/file; echo shared > /out/note'
    volumes: [made:/made, "\${HOST_ARTIFACTS_PATH}:/out"]
  one:${web("echo $$FILED $WHO $HOST_KEY | tee /tmp/index.html")}
    env_file: data/env
  two:
    build: { context: two, args: [WORD=built] }
    depends_on: [main]
    networks: { default: { aliases: [second] } }
volumes: { made: }`,
        "environment/data/seed": "seed\n",
        "environment/data/env": "FILED=filed\n",
        "environment/two/Dockerfile": `FROM ${BUSYBOX}\nARG WORD=none\nRUN echo $WORD > /tmp/index.html\nHEALTHCHECK --interval=1s --retries=30 CMD wget -qO- http://127.0.0.1\nCMD sleep 3; httpd -f -h /tmp\n`,
        "solution/solve.sh": script(
          `${get("http://one")}; ${get("http://second")}; echo $WHO $OWN; cat /early /seed /data/seed
          echo changed > /data/seed; touch /made/no /seed 2>/dev/null || echo 42 > /app/answer.txt`,
        ),
      },
      { env: { HOST_KEY: "made-up-value" } },
    );
    expect(result).toMatchObject({ error: null, reward: 1, warnings: [] });
    expect(result.read("agent/oracle.txt")).toBe(
      "filed task redacted:HOST_KEY\nbuilt\ntask main\nmade\nseed\nseed\n",
    );
    expect(result.read("services/one.log")).toBe("filed task redacted:HOST_KEY\nlistening\n");
    expect(result.read("artifacts/logs/artifacts/note")).toBe("shared\n");
    expect(readFileSync(join(result.cwd, "task/environment/data/seed"), "utf8")).toBe("seed\n");
  });

  it("holds side services to each phase's policy, on networks of their own too", async () => {
    Object.assign(internet, (await fakeWeb()).outside);
    const asks = `#!/bin/sh\necho\nfor host in a b; do wget -qO- http://$host.test/ >/dev/null 2>&1 && echo -n "$host "; done\nip route | grep -c default\n`;
    const result = await trial({
      "task.toml": `[environment]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.test"]\n[verifier]\nnetwork_mode = "allowlist"\nallowed_hosts = ["b.test"]`,
      [COMPOSE]: `
services:
  main: { networks: [own] }
  api:${web("touch /tmp/index.html; mkdir /tmp/cgi-bin; cp /ask /tmp/cgi-bin; chmod +x /tmp/cgi-bin/ask")}
    volumes: [./ask:/ask]
    networks: [own]
networks: { own: }`,
      "environment/ask": asks,
      "solution/solve.sh": script(get("http://api/cgi-bin/ask")),
      "tests/test.sh": script(`${get("http://api/cgi-bin/ask")}\necho 1 > /logs/verifier/reward.txt`),
    });
    expect(result.error).toBeNull();
    expect([result.read("agent/oracle.txt"), result.read("verifier/test-stdout.txt")]).toEqual([
      "a 0\n",
      "b 0\n",
    ]);
    expect(result.kinds).toEqual(["network-refused"]);
  });

  it("collects from a side service once main has stopped, for a verifier with services of its own", async () => {
    const result = await trial({
      "task.toml": `artifacts = [{ source = "/dump", service = "db" }]
[verifier]
environment_mode = "separate"
collect = [{ service = "db", command = "nc -w 1 main 8000 </dev/null || cp /tmp/index.html /dump" }]`,
      [COMPOSE]: `services:\n  main: { command: python3 -m http.server 8000 }\n  db:${web("echo 42 > /tmp/index.html")}`,
      "tests/docker-compose.yaml": `services:\n  judge:${web("echo 42 > /tmp/index.html")}`,
      "tests/Dockerfile": `FROM ${DEBIAN}\nCOPY --chmod=755 test.sh /tests/\n`,
      "tests/test.sh": passesIf(`[ "$(cat /dump)" = "$(${get("http://judge")})" ] && [ -s /dump ]`),
    });
    expect(result).toMatchObject({ error: null, reward: 1, warnings: [] });
    expect(JSON.parse(result.read("artifacts/manifest.json"))).toContainEqual(
      expect.objectContaining({ service: "db", status: "ok" }),
    );
    expect(result.read("verifier-services/judge.log")).toBe("listening\n");
  });

  it.each([
    [
      "command: sh -c 'echo no disk; exit 3'",
      /db \(environment\/docker-compose.yaml:2\) exited with 3.*\nno disk/,
    ],
    [
      "command: sleep 60\n    healthcheck: { test: [CMD, 'false'], interval: 100ms }",
      /failed its health check 3 times/,
    ],
  ])("a side service that fails at the start is the task's error: %j", async (lines, message) => {
    const { error, reward } = await trial({
      [COMPOSE]: `services:\n  db:\n    image: ${BUSYBOX}\n    ${lines}`,
    });
    expect([reward, error]).toEqual([
      null,
      { owner: "task", kind: "service-failed", message: expect.stringMatching(message) },
    ]);
  });

  it("one that crashes later is no 0, and separateVerifier says that it was not applied", async () => {
    const { error, kinds } = await trial(
      {
        [COMPOSE]: `services:\n  db:\n    image: ${BUSYBOX}\n    command: sh -c 'nc -l -p 80; exit 3'`,
        "solution/solve.sh": script("until echo > /dev/tcp/db/80; do sleep 1; done; sleep 2"),
      },
      { config: "separateVerifier: true" },
    );
    expect(error).toMatchObject({ owner: "task", kind: "service-failed" });
    expect(kinds).toContain("verifier-not-separate");
  });

  const gated = (tasks, config = LEAST_AUDIT) => {
    const upstream = makeUpstream({ "benchgate.yaml": config });
    const files = Object.entries(tasks).map(([name, changes]) => taskFiles(changes, `tasks/${name}`));
    upstream.openPullRequest(1, Object.assign({}, ...files));
    const env = { ...process.env, HOST_KEY: "made-up-value" };
    return createBenchgate({ cwd: tempFolder(), home, env }).gate({
      repo: upstream.path,
      pr: 1,
      sandbox: "docker",
    });
  };
  const db = (lines) => ({ [COMPOSE]: `services:\n  db:\n    image: ${BUSYBOX}\n    ${lines}` });

  it("a gate refuses what is not on the allow-list, by name and line", async () => {
    const { tasks } = await gated({
      key: db("cap_add: [NET_ADMIN]"),
      mount: db(`volumes: ["${tempFolder()}:/host"]`),
      variable: db("environment: [HOST_KEY]"),
    });
    const errors = tasks.map(({ findings }) =>
      findings
        .filter(({ severity }) => severity === "error")
        .map(({ file, line, message }) => `${file}:${line}: ${message}`)
        .join("\n"),
    );
    expect(errors).toEqual([
      expect.stringContaining(`${COMPOSE}:4: services.db.cap_add is not taken from a pull request`),
      expect.stringContaining(`${COMPOSE}:4: services.db.volumes[0] is not taken from a pull request`),
      expect.stringContaining(`${COMPOSE}:4: HOST_KEY is a variable of the host`),
    ]);
  });

  it("a gate passes a sound task, and says why work in a side service has no mutants", async () => {
    const sound = {
      [COMPOSE]: `services:\n  db:\n    image: ${BUSYBOX}\n    command: sh -c 'nc -l -p 81 > /tmp/index.html & httpd -f -h /tmp'`,
      "solution/solve.sh": script("echo 42 | tee /app/answer.txt > /dev/tcp/db/81"),
      "tests/test.sh": passesIf(`[ "$(${get("http://db")})" = 42 ]`),
    };
    const { tasks, runId } = await gated({ sound }, `${OWN_IMAGE}audit: { repeats: 1, probes: false }\n`);
    expect(tasks[0]).toMatchObject({
      verdict: "pass",
      audit: {
        oracleRewards: [1, 1],
        nopReward: 0,
        separateVerifier: null,
        mutants: { total: 0, notApplicable: expect.stringContaining("side service") },
      },
    });
    expect(await new Docker().listNetworks({ filters: { label: [`benchgate.run=${runId}`] } })).toEqual([]);
  });
});

for (const { sandbox, needs } of providers) {
  describeWith(needs, `main on ${sandbox}`, () => {
    it("runs the image's entrypoint before the agent, and takes a Compose file that only changes it", async () => {
      const { reward, error } = await trial(
        {
          "environment/Dockerfile": `FROM ${DEBIAN}\nCOPY enter /\nENTRYPOINT ["sh", "/enter"]\n`,
          "environment/enter":
            'mkdir -p /srv /app; echo $ANSWER > /srv/index.html; cd /srv\npython3 -c "import socket; s = socket.socket(socket.AF_UNIX); s.bind(\'up\'); s.listen(); s.accept()" &\nexec "$@"\n',
          [COMPOSE]: "services: { main: { environment: [ANSWER=42] } }",
          "solution/solve.sh": script("[ -S /srv/up ] && cp /srv/index.html /app/answer.txt"),
        },
        { sandbox },
      );
      expect([error, reward]).toEqual([null, 1]);
    });
  });
}

describeWith([namespaces], "a provider without groups", () => {
  it("refuses side services by name", async () => {
    const { error } = await trial(
      { [COMPOSE]: "services: { db: { image: postgres } }" },
      { sandbox: "local" },
    );
    expect(error).toMatchObject({
      owner: "usage",
      kind: "unsupported",
      message: expect.stringMatching(/side services \(db\).*-e docker/),
    });
  });
});
