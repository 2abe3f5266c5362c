import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, it } from "vitest";
import { built } from "#test/cli";
import { FORBIDDEN, type Internet, PUBLIC, fakeInternet, startInternet } from "#test/fake-internet";
import { noAudit, taskFiles, tempFolder } from "#test/files";
import { makeUpstream } from "#test/git";
import { describeWith, engine } from "#test/needs";

const FROM = `FROM ${process.env.BENCHGATE_TEST_IMAGE}\n`;
const HOSTS = [PUBLIC.public, FORBIDDEN.host, FORBIDDEN.private, FORBIDDEN.linkLocal];

/** A command that asks each host for `/PLACE`, and goes on whatever happens. */
const visit = (place: string) =>
  `for host in public.test ${HOSTS.slice(1).join(" ")}; do python3 -c "import urllib.request as r; r.urlopen('http://$host/${place}')" || true; done`;

/** A sound task that visits from its build, its solution and its separate verifier. */
const visitor = taskFiles(
  {
    "task.toml": 'artifacts = ["/app/answer.txt"]\n[verifier]\nenvironment_mode = "separate"\n',
    "environment/Dockerfile": `${FROM}ADD http://public.test/a?redirect=/greeting /app/greeting\nRUN ${visit("build")}\n`,
    "solution/solve.sh": `#!/bin/bash\n${visit("agent")}\n[ "$(stat -c %a /app/greeting; cat /app/greeting)" = $'600\\nhello from ${PUBLIC.public}' ] && echo 42 > /app/answer.txt\n`,
    "tests/Dockerfile": `${FROM}COPY test.sh /tests/\n`,
    "tests/test.sh": `${taskFiles()["tests/test.sh"]}${visit("verifier")}\n`,
  },
  "tasks/visitor",
);
const PLACES = ["build", "agent", "verifier"];
const visits = (hosts: string[]) => hosts.flatMap((host) => PLACES.map((place) => `${host} http /${place}`));
const fetching = (name: string, Dockerfile: string) =>
  taskFiles({ "environment/Dockerfile": Dockerfile }, `tasks/${name}`);

describeWith([engine, ...fakeInternet], "a gate on docker, under default settings", () => {
  let internet: Internet;
  beforeAll(async () => void (internet = await startInternet({ engine: true })));
  afterAll(() => internet.stop());

  async function gate(cwd: string, ...args: string[]) {
    const before = internet.arrivals().length;
    const [program, ...words] = [...internet.onHost, process.execPath, built(), "gate", "--json", ...args];
    const env = { ...process.env, BENCHGATE_HOME: tempFolder(), DOCKER_HOST: internet.dockerHost };
    const child = spawn(program!, words, { cwd, env, stdio: ["ignore", "pipe", "ignore"] });
    const { tasks, error } = JSON.parse(await text(child.stdout));
    expect(error ?? null).toBeNull();
    return {
      outcomes: Object.fromEntries(
        tasks.map(({ name, verdict, trials }) => [name, trials[0]?.error?.kind ?? verdict]),
      ),
      requests: new Set(
        internet
          .arrivals()
          .slice(before)
          .filter((line) => line.includes(" http ")),
      ),
    };
  }
  const ofAdd = [`${PUBLIC.public} http /a`, `${PUBLIC.public} http /greeting`];

  it("lets the user's own commit reach every host", async () => {
    const clone = makeUpstream(noAudit).clone();
    clone.git("config", "user.email", "test@example.invalid");
    clone.git("checkout", "-q", "-b", "mine");
    clone.commit(visitor, "mine");
    expect(await gate(clone.path, "--head", "mine")).toEqual({
      outcomes: { visitor: "pass" },
      requests: new Set([...ofAdd, ...visits(HOSTS)]),
    });
  });

  it("keeps a pull request to the public internet, also in what the engine would fetch for it", async () => {
    const upstream = makeUpstream(noAudit);
    upstream.openPullRequest(1, {
      ...visitor,
      ...fetching("add", `${FROM}ADD http://mirror.test/secret /\n`),
      ...fetching("redirect", `${FROM}ADD http://public.test/a?redirect=http://${FORBIDDEN.host}/secret /\n`),
      ...fetching("registry", "FROM mirror.test:80/image\n"),
    });
    expect(await gate(tempFolder(), "--repo", upstream.path, "--pr", "1")).toEqual({
      outcomes: {
        visitor: "pass",
        add: "private-address",
        redirect: "private-address",
        registry: "private-address",
      },
      requests: new Set([...ofAdd, ...visits([PUBLIC.public])]),
    });
  });

  it("lets it reach a mirror that the base branch names", async () => {
    const upstream = makeUpstream({
      "benchgate.yaml": `${noAudit["benchgate.yaml"]}privateHosts: [mirror.test]\n`,
    });
    upstream.openPullRequest(
      1,
      fetching("mirrored", `${FROM}WORKDIR /app\nADD http://mirror.test/file /\nRUN ${visit("build")}\n`),
    );
    expect(await gate(tempFolder(), "--repo", upstream.path, "--pr", "1")).toEqual({
      outcomes: { mirrored: "pass" },
      requests: new Set([
        `${PUBLIC.public} http /build`,
        `${FORBIDDEN.private} http /build`,
        `${FORBIDDEN.private} http /file`,
      ]),
    });
  });
});
