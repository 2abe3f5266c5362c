import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { GroupSpec, ServiceSpec } from "@benchgate/registry";
import { expect, test } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, engine } from "#test/needs";
import { BUSYBOX, downloadOf, newProvider, rawEngine, sh, using } from "./docker-subject.js";

const on = (name: string, ...networks: string[]) => ({
  name,
  networks: networks.map((network) => ({ network, names: [name] })),
  sharesNetworkOf: null,
});

async function open(changes: Partial<GroupSpec>) {
  const { provider, runId, named } = using();
  const image = await named(BUSYBOX);
  const { signal } = new AbortController();
  const group = await provider.openGroup!({
    runId,
    networks: [],
    volumes: [],
    members: [],
    image,
    signal,
    ...changes,
  });
  const limits = { cpus: null, memoryMb: null, storageMb: null };
  const plain = { image, limits, env: {}, workdir: null, mounts: [], volumes: [], settings: {}, signal };
  return {
    group,
    runId,
    sandbox: (name: string, more = {}) => group.startSandbox({ ...plain, name, folders: [], ...more }),
    service: (name: string, more: Partial<ServiceSpec>) =>
      group.startService({ ...plain, name, entrypoint: null, command: null, ...more }),
  };
}

async function leftOf(runId: string) {
  const filters = JSON.stringify({ label: [`benchgate.run=${runId}`] });
  const docker = rawEngine();
  const ask = async () => [
    (await docker.listContainers({ all: true, filters })).length,
    (await docker.listNetworks({ filters })).length,
    (await docker.listVolumes({ filters })).Volumes.length,
  ];
  // Podman fails a listing while another test removes something.
  return ask().catch(ask).catch(ask);
}

describeWith([engine], "a group", () => {
  test("offline, it leads to members of the same network, and has no route or raw socket beyond", async () => {
    const { group, runId, sandbox, service } = await open({
      networks: [
        { name: "front", online: false },
        { name: "back", online: false },
      ],
      members: [on("main", "front"), on("api", "front", "back"), on("db", "back")],
    });
    const serve = (text: string) => sh(`echo ${text} > /tmp/index.html; exec httpd -f -p 80 -h /tmp`);
    const [api, , main] = await Promise.all([
      service("api", serve("api")),
      service("db", serve("db")),
      sandbox("main"),
    ]);
    const fetched = (name: string) =>
      sh(`for try in 1 2 3 4 5; do wget -qO- http://${name} && break; sleep 1; done`);

    expect((await main.exec(fetched("api"))).stdout).toBe("api\n");
    expect((await api.exec(fetched("db"))).stdout).toBe("db\n");
    const { stdout } = await main.exec(
      sh("grep -cw db /etc/hosts; ip route; ip -6 addr show eth0; grep CapBnd /proc/self/status"),
    );
    const [, capabilities] =
      /^0\n10\.231\.\S+\/26 dev eth0 .*\nCapBnd:\s(\w+)\n$/.exec(stdout) ?? expect.fail(stdout);
    const NET_RAW = 1n << 13n;
    expect(BigInt(`0x${capabilities}`) & NET_RAW).toBe(0n);

    expect(await leftOf(runId)).toEqual([3, 2, 0]);
    await group.dispose();
    expect(await leftOf(runId)).toEqual([0, 0, 0]);
  });

  test("it shares volumes and a network, reads an ended service, and goes with removeRun", async () => {
    const source = tempFolder({ "seed.txt": "seed" });
    const { group, runId, sandbox, service } = await open({
      networks: [{ name: "default", online: true }],
      volumes: [{ name: "data", source }],
      members: [on("main", "default"), { name: "job", networks: [], sharesNetworkOf: "main" }],
    });
    const volumes = (readOnly: boolean) => [{ name: "data", target: "/data", readOnly }];
    const main = await sandbox("main", {
      volumes: volumes(true),
      settings: { user: "agent", capAdd: ["NET_ADMIN"] },
    });
    const job = await service("job", {
      ...sh("echo $WORD >> /data/seed.txt; ip route | tee /routes; echo oh >&2; exit 3"),
      env: { WORD: "ling" },
      volumes: volumes(false),
    });
    await expect.poll(() => job.exitCode(), { timeout: 30_000 }).toBe(3);

    const seen = await main.exec(
      sh("id -un; cat /data/seed.txt; grep -c ' /data .* ro[, ]' /proc/mounts; ip route"),
    );
    const routes = seen.stdout.replace("agent\nseedling\n1\n", "");
    expect(routes).toMatch(/^default via 10\.231\./);
    expect(readFileSync(join(source, "seed.txt"), "utf8")).toBe("seed");
    expect((await job.output()).text.replace("oh\n", "")).toBe(routes);
    expect(await job.download(downloadOf("/routes"))).toMatchObject({ found: "file" });
    expect(await job.download(downloadOf("/none"))).toMatchObject({ found: "nothing" });
    expect(await job.exec(sh(":"))).toMatchObject({ exitCode: 126 });

    await group.stop("main");
    await expect(main.exec(sh(":"))).rejects.toMatchObject({ kind: "sandbox-gone" });
    expect(await leftOf(runId)).toEqual([2, 1, 1]);
    await newProvider().removeRun(runId);
    expect(await leftOf(runId)).toEqual([0, 0, 0]);
    await expect(job.exitCode()).rejects.toMatchObject({ owner: "infrastructure", kind: "sandbox-gone" });
  });

  test("a program that the image lacks is the task's error", async () => {
    const { service } = await open({ members: [on("db")] });
    await expect(service("db", { command: ["postgres"] })).rejects.toMatchObject({
      owner: "task",
      kind: "service-failed",
      message: expect.stringMatching(/The service db cannot start: .*postgres/),
    });
  });
});
