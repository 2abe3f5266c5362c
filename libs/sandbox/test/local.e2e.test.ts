import { type ChildProcess, fork } from "node:child_process";
import { on, once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ImageSource } from "@benchgate/registry";
import { type SandboxCase, type SandboxSubject, sandboxConformance } from "@benchgate/testing";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { tempFolder } from "#test/files";
import { describeWith, namespaces, root, service } from "#test/needs";
import { Fixture } from "../../testing/src/sandbox/case.js";
import { buildCases } from "./local-build-cases.js";
import { localCases } from "./local-cases.js";
import { networkCases } from "./local-network-cases.js";
import { HOST, localSubject, providerAt } from "./local-subject.js";

const NOBODY = 65534;
const roots = service("the test root folders", "BENCHGATE_TEST_ROOTS");
const rootFolder = (name: string): ImageSource => ({
  kind: "root",
  path: `${process.env.BENCHGATE_TEST_ROOTS}/${name}`,
});

const scratch = fs.mkdtempSync(join(tmpdir(), "benchgate-local-"));
fs.chmodSync(scratch, 0o755);
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));
const newFolder = () => fs.mkdtempSync(join(scratch, "home-"));

function forkChild(settings: object, extraFds: number[] = []) {
  const [checkout, outfile] = [join(import.meta.dirname, "../../.."), join(scratch, "child.mjs")];
  if (!fs.existsSync(outfile)) {
    buildSync({
      entryPoints: [join(import.meta.dirname, "local-child.ts")],
      tsconfig: join(checkout, "tsconfig.base.json"),
      banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
      ...{ bundle: true, platform: "node", format: "esm", outfile },
    });
    fs.symlinkSync(join(checkout, "node_modules"), join(scratch, "node_modules"));
  }
  const stdio = ["ignore", "inherit", "inherit", "ipc", ...Array(40).fill("ignore"), ...extraFds];
  return fork(outfile, [JSON.stringify(settings)], { execArgv: [], stdio, env: {} });
}

/** Most of a case's time is spent waiting, so they run side by side. The network's cases watch which link is reused. */
function itRunsEach(
  cases: readonly SandboxCase[],
  run: (each: SandboxCase, skip: () => void) => Promise<void>,
) {
  for (const each of [...sandboxConformance, ...cases])
    it(each.name, { concurrent: !networkCases.includes(each) }, ({ skip }) => run(each, skip));
}

function describeHere(base: ImageSource, cases = localCases) {
  let subject: SandboxSubject;
  beforeAll(async () => {
    subject = await localSubject(newFolder(), base);
  });
  itRunsEach(cases, async ({ appliesTo, run }, skip) => (appliesTo(subject) ? run(subject) : skip()));
}

function describeAsNobody(base: ImageSource, cases = localCases) {
  let child: ChildProcess;
  beforeAll(async () => {
    const folder = newFolder();
    fs.chownSync(folder, NOBODY, NOBODY);
    child = forkChild({ folder, base, uid: NOBODY });
    await once(child, "message");
  });
  afterAll(() => void child.kill());
  itRunsEach(cases, async ({ name }, skip) => {
    child.send(name);
    for await (const [{ answers, outcome }] of on(child, "message")) {
      if (answers !== name) continue;
      if (outcome === "skipped") skip();
      return expect(outcome).toBe("passed");
    }
  });
}

const all = [...localCases, ...buildCases];
const withPython = [...localCases, ...networkCases];
describeWith([namespaces], "local, on the host's folders", () => describeHere(HOST, all));
describeWith([namespaces, roots], "local, on Debian", () => describeHere(rootFolder("debian"), withPython));
describeWith([namespaces, roots], "local, on BusyBox", () => describeHere(rootFolder("busybox")));
describeWith([namespaces, root], "local, without root, on the host's folders", () =>
  describeAsNobody(HOST, all),
);
describeWith([namespaces, root, roots], "local, without root, on Debian", () =>
  describeAsNobody(rootFolder("debian"), withPython),
);

describeWith([namespaces], "local's spare sandbox", () => {
  it("is unused, is the only one, and goes with its run", async () => {
    const folder = newFolder();
    const subject = await localSubject(folder, HOST);
    const fixture = new Fixture(subject);
    const runs = () => join(folder, fs.readdirSync(folder)[0]!, "local/runs");
    const spec = { runId: "many", env: { MARK: "same" } };
    const seen = [];
    for (const env of [...Array(4).fill(spec.env), { MARK: "other" }]) {
      const sandbox = await fixture.start({ ...spec, env });
      seen.push((await sandbox.exec({ command: ["sh", "-c", "echo $MARK >>/mark; cat /mark"] })).stdout);
      await sandbox.dispose();
      if (seen.length === 4) await expect.poll(() => fs.readdirSync(join(runs(), "many")).length).toBe(1);
    }
    expect(seen).toEqual([...Array(4).fill("same\n"), "other\n"]);
    await subject.provider.removeRun("many");
    expect(fs.readdirSync(runs())).not.toContain("many");
  });
});

describeWith([namespaces], "local, in a process of its own", () => {
  async function hold(script: string, extraFds?: number[]) {
    const folder = newFolder();
    const child = forkChild({ folder, base: HOST, hold: `${script}; exec sleep 900` }, extraFds);
    const { provider } = await localSubject(folder, HOST);
    onTestFinished(async () => {
      child.kill("SIGKILL");
      await provider.removeRun("held");
    });
    const [output] = await once(child, "message");
    return {
      child,
      provider,
      output: String(output).trim(),
      store: join(folder, fs.readdirSync(folder)[0]!, "local"),
    };
  }

  function processesIn(namespace: string) {
    return fs.readdirSync("/proc").filter((pid) => {
      try {
        return fs.readlinkSync(`/proc/${pid}/ns/pid`) === namespace;
      } catch {
        return false;
      }
    });
  }

  it("ends a sandbox when its owner gets SIGKILL, and the next process removes the files", async () => {
    const { child, provider, output, store } = await hold("setsid sleep 900 & readlink /proc/self/ns/pid");
    const pids = processesIn(output);
    expect(pids.length).toBeGreaterThanOrEqual(2);
    child.kill("SIGKILL");
    await expect
      .poll(() => processesIn(output).filter((pid) => pids.includes(pid)), { timeout: 60_000 })
      .toEqual([]);
    expect(fs.readdirSync(join(store, "runs/held"))).toHaveLength(1);
    await provider.removeRun("held");
    expect(fs.readdirSync(join(store, "runs"))).not.toContain("held");
  });

  it("builds an image whole after SIGKILL cut its build short", async () => {
    const folder = newFolder();
    const context = tempFolder({ Dockerfile: "FROM any\nRUN echo $((6 * 7)); sleep 1; echo whole >/made" });
    const build = {
      kind: "dockerfile",
      context,
      dockerfile: join(context, "Dockerfile"),
      parents: {},
    } as const;
    const child = forkChild({ folder, base: HOST, build });
    await once(
      child.on("message", (text) => text === "42\n" && child.kill("SIGKILL")),
      "exit",
    );
    const fixture = new Fixture(await localSubject(folder, HOST));
    onTestFinished(() => fixture.subject.provider.removeRun("held").then(() => fixture.cleanUp()));
    const sandbox = await fixture.start({ image: await fixture.image(build) });
    expect((await sandbox.exec({ command: ["cat", "/made"] })).stdout).toBe("whole\n");
  });

  it("passes on no descriptor that its own parent left open", async () => {
    const fd = fs.openSync(join(tempFolder({ "host-file": "" }), "host-file"), "r");
    onTestFinished(() => fs.closeSync(fd));
    const { output } = await hold("ls -l /proc/$$/fd", [fd]);
    expect(output).toMatch(/pipe/);
    expect(output).not.toMatch(/host-file/);
  });
});

describeWith([namespaces], "local, with bad input", () => {
  const request = (path: string) =>
    ({
      source: { kind: "root", path },
      runId: "run",
      network: false,
      signal: new AbortController().signal,
    }) as const;

  it("names a root folder that is missing, or that holds its home", async () => {
    const folder = tempFolder();
    const provider = await providerAt(join(folder, "home"));
    await expect(provider.image(request(join(folder, "none")))).rejects.toMatchObject({
      owner: "usage",
      kind: "root-missing",
    });
    await expect(provider.image(request(folder))).rejects.toThrow(/holds BENCHGATE_HOME/);
  });

  it("gives a root folder a new id when a program is added", async () => {
    const [provider, folder] = [await providerAt(newFolder()), tempFolder({ "etc/passwd": "" })];
    const before = await provider.image(request(folder));
    expect(await provider.image(request(folder))).toEqual(before);
    fs.mkdirSync(join(folder, "bin"));
    expect((await provider.image(request(folder))).id).not.toBe(before.id);
  });

  it("removes nothing outside a run's folder, whatever the id", async () => {
    const home = tempFolder({ "local/runs/kept/file": "", "local/cache/kept/file": "" });
    const provider = await providerAt(home);
    for (const id of ["", ".", "..", "../cache", "kept/", "runs/kept", "cache/kept"]) {
      await provider.removeRun(id);
      await provider.removeSnapshot({ id, warnings: [] });
    }
    expect(["runs", "cache"].map((name) => fs.readdirSync(join(home, "local", name, "kept")))).toEqual([
      ["file"],
      ["file"],
    ]);
  });

  describe("probe", () => {
    it("says what to do about a home that cannot be written to", async () => {
      const provider = await providerAt(join(tempFolder({ file: "" }), "file/home"));
      await expect(provider.probe()).rejects.toThrow(/Set BENCHGATE_HOME/);
    });
  });
});
