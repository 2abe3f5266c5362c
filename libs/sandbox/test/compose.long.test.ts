import { readdirSync } from "node:fs";
import { join } from "node:path";
import Docker from "dockerode";
import { expect, it } from "vitest";
import { user } from "#test/cli";
import { BUSYBOX, COMPOSE, get, script, trial } from "#test/compose";
import { taskFiles, tempFolder, writeFiles } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { containersOf, sleeper } from "#test/processes";

describeWith([engine], "a Compose environment", () => {
  it("honours the rarer keys, and those that only one's own tasks may use", async () => {
    const host = tempFolder({ note: "host\n" });
    const result = await trial({
      [COMPOSE]: `
services:
  main:
    cap_add: [SYS_PTRACE]
    security_opt: [no-new-privileges:true]
    ulimits: { nofile: 777, nproc: 999 }
    extra_hosts: ["other:192.0.2.1"]
    hostname: box
    tmpfs: /scratch:size=1m
    secrets: [word]
    volumes: ["${host}:/host:ro", state:/app]
    healthcheck: { test: "true", interval: 100ms }
  again:
    image: ${BUSYBOX}
    restart: on-failure
    tty: true
    init: true
    entrypoint: []
    command: sh -c '[ -e /tmp/index.html ] || { echo again > /tmp/index.html; exit 1; }; echo up; httpd -f -h /tmp'
    healthcheck: { test: wget -qO- http://127.0.0.1, interval: 500ms, retries: 100 }
  inner:
    build: { dockerfile_inline: "FROM ${BUSYBOX} AS one\\nRUN echo inner > /tmp/index.html\\nFROM nothing", target: one }
    network_mode: service:main
    depends_on: { main: { condition: service_healthy } }
    read_only: true
    command: httpd -f -p 81 -h /etc
volumes: { state: }
secrets: { word: { file: word } }`,
      "environment/word": "secret\n",
      "solution/solve.sh": script(
        `${get("http://again")}; ${get("http://localhost:81/hostname")} >/dev/null; ulimit -n; cat /host/note /run/secrets/word /proc/sys/kernel/hostname
        grep -c other /etc/hosts; grep -c ' /scratch tmpfs' /proc/mounts; grep NoNewPrivs /proc/self/status
        echo $((0x$(grep CapBnd /proc/self/status | cut -f2) >> 19 & 1)); echo 42 > /app/answer.txt`,
      ),
    });
    expect(result).toMatchObject({ error: null, reward: 1 });
    expect(result.read("agent/oracle.txt")).toBe("again\n777\nhost\nsecret\nbox\n1\n1\nNoNewPrivs:\t1\n1\n");
    expect(result.read("services/again.log").trim()).toBe("up");
  });

  it("leaves nothing of a killed run once the next has started", async () => {
    const [me, sleep] = [user(), sleeper()];
    const compose = `services: { db: { image: ${BUSYBOX}, command: ${sleep.command}, volumes: [/data] } }`;
    writeFiles(me.cwd, {
      ...taskFiles({ [COMPOSE]: compose, "solution/solve.sh": script(sleep.command) }, "slow"),
      ...taskFiles({}, "plain"),
    });
    const first = me.start("run", "-p", "slow", "-a", "oracle", "-e", "docker");
    await sleep.started(2);
    const runId = readdirSync(join(me.home, "live"))[0].replace(/\.\w+$/, "");
    const filters = { label: [`benchgate.run=${runId}`] };
    const left = async () => [
      (await containersOf(runId)).length,
      (await new Docker().listNetworks({ filters })).length,
      (await new Docker().listVolumes({ filters })).Volumes.length,
    ];
    first.child.kill("SIGKILL");
    await first.ended;
    expect(await left()).toEqual([2, 1, 1]);
    await me.run("run", "-p", "plain", "-a", "nop", "-e", "docker");
    expect(await left()).toEqual([0, 0, 0]);
  });
});
