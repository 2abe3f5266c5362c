import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { ifExists } from "@benchgate/task";
import { diagnose } from "../host/diagnose.js";
import { type Host, enterOptions, unavailable } from "../host/host.js";
import type { Store } from "../images/store.js";
import { isRunning, namespaceOf, processOf, sendSignal, untilEnded } from "./host-processes.js";
import type { Layout } from "./layout.js";

/** A sandbox's first process, as the host sees it. PIDs are used again, so the rest tells it from a later one. */
interface Identity {
  pid: number;
  startTime: string;
  mountNamespace: string;
}

export interface Init {
  host: Host;
  pid: number;
  /** False from the moment that it starts to exit. */
  isAlive(): boolean;
  /** Resolves once every process of the sandbox is gone. */
  stop(): Promise<void>;
}

/**
 * It ends as `cat`, which makes a complete first process: with SIGCHLD ignored the kernel reaps its
 * orphans, nothing in the sandbox can signal it, and it exits when we close its input or die.
 */
function script({ programs }: Host, hasLoopback: boolean): string {
  return `set -e
read -r pid rest < /proc/self/stat
echo "$pid"
${programs.mount} --no-mtab --no-canonicalize --internal-only --all --fstab fstab
${hasLoopback ? "" : "echo 9 > sysfs/class/net/lo/flags"}
cd outer
${programs.pivot_root} . old
${programs.umount} --no-mtab --no-canonicalize --internal-only --lazy /old
exec ${programs.env} --ignore-environment --ignore-signal=CHLD ${programs.cat}`;
}

function isAlive({ pid, startTime, mountNamespace }: Identity): boolean {
  return namespaceOf(pid, "mnt") === mountNamespace && isRunning({ pid, ticks: Number(startTime) });
}

/** The start of a command line that runs `unshare` on the network of `holder`, or on a new one. */
function unshareOnNetwork(host: Host, holder: number | null): string[] {
  const { nsenter, unshare } = host.programs;
  // The loopback device is ours to switch on only if it is made after our user is mapped.
  if (holder === null) return [...(host.isRoot ? [] : [unshare, "--map-root-user"]), unshare, "--net"];
  return [nsenter, ...enterOptions(host, holder), "--net", unshare];
}

export async function startInit({ host, home }: Store, { folder, network }: Layout): Promise<Init> {
  const { holder } = network;
  const [program = "", ...args] = [
    ...unshareOnNetwork(host, holder),
    ...["--mount", "--pid", "--ipc", "--uts", "--propagation=private", "--fork"],
    ...[host.programs.sh, "-c", script(host, holder !== null)],
  ];
  const child = spawn(program, args, {
    cwd: folder,
    // The kernel's newer mount calls take only 256 bytes of layers.
    env: { LIBMOUNT_FORCE_MOUNT2: "always" },
    detached: true,
  });
  let errors = "";
  let output = "";
  const closed = new Promise((resolve) => child.on("close", resolve));
  const pid = await new Promise<number | null>((resolve, reject) => {
    child.on("error", reject);
    child.stdin.on("error", () => undefined).write("ready\n");
    child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
    child.stdout.on("data", (chunk: Buffer) => {
      output += chunk.toString();
      if (output.endsWith("ready\n")) resolve(parseInt(output));
    });
    void closed.then(() => resolve(null));
  });
  const stop = async (): Promise<void> => {
    child.stdin.destroy();
    await closed;
  };
  try {
    const started = pid && processOf(pid);
    const mountNamespace = pid && namespaceOf(pid, "mnt");
    network.broken.throwIfAborted();
    if (!started || !mountNamespace) throw unavailable(diagnose(errors, home, host.isRoot));
    const identity: Identity = { pid, startTime: String(started.ticks), mountNamespace };
    writeFileSync(`${folder}/init.json`, JSON.stringify(identity));
    return { host, pid, isAlive: () => isAlive(identity), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Ends the sandbox in that folder, if it still runs, whichever process started it. */
export async function killInit(folder: string): Promise<void> {
  const text = await ifExists(readFile(`${folder}/init.json`, "utf8"));
  if (!text) return;
  const identity = JSON.parse(text) as Identity;
  if (isAlive(identity)) sendSignal(identity.pid, "SIGKILL");
  // A first process ends after all the others.
  await untilEnded([{ pid: identity.pid, ticks: Number(identity.startTime) }]);
}
