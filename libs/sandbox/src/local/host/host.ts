import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { type BenchgateError, codeOf, infrastructureError } from "@benchgate/task";

const PROGRAMS = [
  "unshare",
  "nsenter",
  "setpriv",
  "setsid",
  "mount",
  "umount",
  "pivot_root",
  "sh",
  "env",
  "cat",
  "cp",
  "rm",
] as const;

/** The user's `PATH` is not searched: these programs also run where only the system folders exist. */
const PROGRAM_FOLDERS = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

export interface Host {
  programs: Record<(typeof PROGRAMS)[number], string>;
  uid: number;
  /** Root has real users to give. Anyone else is root of a user namespace that has no other user. */
  isRoot: boolean;
  /** False for the root of a rootless container, who may not set `trusted.*` attributes. */
  isMachineRoot: boolean;
  /** Descriptors that our parent left open, and that any child of ours would inherit. */
  inheritedFds: number[];
}

const O_CLOEXEC = 0o2000000;

/** A file of /proc. Empty if the kernel has no such file, or its process is gone. Node reads UTF-8 much the fastest. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

/** Null where `work` fails with a system error that has one of those codes. */
export function unlessCode<T>(codes: readonly string[], work: () => T): T | null {
  try {
    return work();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return null;
    throw error;
  }
}

function isInherited(fd: number): boolean {
  const flags = /^flags:\s*(\d+)/m.exec(readProc(`self/fdinfo/${fd}`))?.[1];
  return fd > 2 && flags !== undefined && !(parseInt(flags, 8) & O_CLOEXEC);
}

export function unavailable(reason: string, cause?: unknown): BenchgateError {
  return infrastructureError("sandbox-unavailable", `The local provider cannot work here: ${reason}`, cause);
}

export function findProgram(name: string, folders = PROGRAM_FOLDERS): string | undefined {
  return folders.map((folder) => `${folder}/${name}`).find(existsSync);
}

export function findHost(platform: string = process.platform, folders = PROGRAM_FOLDERS): Host {
  if (platform !== "linux") {
    throw unavailable(`it needs Linux, and this is ${platform}. Start Docker or Podman and use -e docker.`);
  }
  const found = PROGRAMS.map((name) => [name, findProgram(name, folders)] as const);
  const missing = found.filter(([, path]) => !path).map(([name]) => name);
  if (missing.length > 0) {
    throw unavailable(
      `${missing.join(", ")} cannot be found in ${folders.join(", ")}. Install util-linux, mount and coreutils.`,
    );
  }
  const uid = process.geteuid?.() ?? -1;
  return {
    programs: Object.fromEntries(found) as Host["programs"],
    uid,
    isRoot: uid === 0,
    inheritedFds: readdirSync("/proc/self/fd").map(Number).filter(isInherited),
    isMachineRoot: uid === 0 && /^\s*0\s+0\s+4294967295\s*$/.test(readFileSync("/proc/self/uid_map", "utf8")),
  };
}

/** Runs a host program that may read and remove our files whatever modes a sandbox gave them. */
export async function runAsOwner(host: Host, program: string, args: string[]): Promise<void> {
  await (host.isRoot
    ? run(program, args)
    : run(host.programs.unshare, ["--map-root-user", program, ...args]));
}

/** Runs a host program in some namespaces of a process. `args` name them as `nsenter`'s options, and then the program. */
export async function runInNamespaces(host: Host, pid: number, args: string[]): Promise<void> {
  await run(host.programs.nsenter, [...enterOptions(host, pid), ...args]);
}

/** The options with which `nsenter` picks a sandbox's process, and joins its user namespace if it has one. */
export function enterOptions(host: Host, pid: number): string[] {
  return [`--target=${pid}`, ...(host.isRoot ? [] : ["--user", "--preserve-credentials"])];
}

function run(program: string, args: string[]): Promise<unknown> {
  return promisify(execFile)(program, args, { env: {} });
}

export function readHostMounts(): { path: string; options: string[] }[] {
  const unescape = (text: string): string =>
    text.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  return readFileSync("/proc/self/mountinfo", "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" "))
    .map(([, , , , path = "", options = ""]) => ({ path: unescape(path), options: options.split(",") }));
}

export function isWithin(path: string, folder: string): boolean {
  return folder === "/" || path === folder || path.startsWith(`${folder}/`);
}
