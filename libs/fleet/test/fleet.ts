import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, onTestFinished, vi } from "vitest";
import { projectRoot, user } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { service } from "#test/needs";
import { startS3, startTemporal } from "./servers.mjs";

export const servers = service("Temporal's development server and SeaweedFS", "BENCHGATE_TEST_FLEET");
export const PLUGIN = join(import.meta.dirname, "waiting-plugin.mjs");
/** The flags of a job whose trials only wait. */
export const WAITING = ["--plugin", PLUGIN, "-a", "wait", "-e", "empty"];

/** Bundling the workflows takes seconds, so all tests' workers share the result, which is named by its inputs' digest. */
const BUNDLED_WORKFLOWS = join(projectRoot, "tmp/workflows");

export const until = <T>(check: () => T | Promise<T>) =>
  vi.waitUntil(check, { timeout: 100_000, interval: 50 });

// The tests of a file share its servers, each of which starts at its first use.
const folder = mkdtempSync(join(tmpdir(), "benchgate-test-fleet-"));
let temporal: ReturnType<typeof startTemporal> | undefined;
let s3: ReturnType<typeof startS3> | undefined;
const sharedTemporal = () => (temporal ??= startTemporal(join(folder, "temporal"), { onDisk: true }));
const sharedS3 = () => (s3 ??= startS3(join(folder, "s3")));
afterAll(async () => {
  await Promise.allSettled([temporal, s3].map(async (server) => (await server)?.stop()));
  rmSync(folder, { recursive: true, force: true });
});

type Env = Record<string, string | undefined>;

/** A task queue and a store of the test's own, with a client. */
export async function fleet({ onS3 = false, timeoutSec = 30, env = {} as Env } = {}) {
  const [server, bucket] = await Promise.all([sharedTemporal(), onS3 ? sharedS3() : null]);
  const queue = randomUUID();
  const store = onS3 ? `s3://bench/${queue}` : tempFolder();
  const flags = [
    "--temporal",
    server.address,
    "--store",
    store,
    "--task-queue",
    queue,
    "--fleet-timeout",
    String(timeoutSec),
  ];
  const shared = { ...bucket?.env, ...env };
  let count = 0;

  /** A worker with a state folder of its own, once it serves. */
  async function worker(
    args: string[] = [],
    more: Env = {},
    machine = user({ ...shared, WORKER: `w${++count}`, ...more }),
  ) {
    mkdirSync(BUNDLED_WORKFLOWS, { recursive: true });
    if (!existsSync(join(machine.home, "workflows")))
      symlinkSync(BUNDLED_WORKFLOWS, join(machine.home, "workflows"));
    const started = machine.start("worker", ...flags, ...args);
    // The usual SIGTERM would wait for its trials.
    onTestFinished(() => void started.child.kill("SIGINT"));
    await until(() => started.output.stderr.includes(" serves ") || started.child.exitCode !== null);
    const name = /The worker (\S+) serves/.exec(started.output.stderr)?.[1];
    if (!name) throw new Error(started.output.stderr);
    return { ...started, name, machine };
  }
  return { server, flags, store, queue, worker, client: user(shared), env: shared };
}

/** A task for `WAITING`, under `tasks/`. */
export function waitingTask(name: string, metadata: Record<string, string | number> = {}, environment = "") {
  const lines = Object.entries(metadata).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  const toml = `[metadata]\n${lines.join("")}[metadata.benchgate]\nverifier = "one"\n[environment]\n${environment}\n`;
  return taskFiles({ "task.toml": toml }, `tasks/${name}`);
}

/** Where waiting agents note their starts and ends, and a file that they can wait for. */
export function journal() {
  const dir = tempFolder({ journal: "" });
  const lines = () => readFileSync(join(dir, "journal"), "utf8").split("\n").filter(Boolean);
  const starts = () => lines().filter((line) => line.startsWith("start"));
  return { journal: join(dir, "journal"), until: join(dir, "go"), lines, starts };
}

/** Ends the sleeps of a `sleeper`, which lets their scripts go on. */
export function wake({ command }: { command: string }) {
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      if (readFileSync(`/proc/${pid}/cmdline`, "utf8") === `${command.replace(" ", "\0")}\0`)
        process.kill(Number(pid));
    } catch {
      // It has ended.
    }
  }
}
