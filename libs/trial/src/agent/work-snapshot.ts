import { execUntil } from "@benchgate/registry";
import { FORWARDER_TITLE, type Image, type Sandbox } from "@benchgate/registry";
import { infrastructureError, messageOf, someOf, tailOf } from "@benchgate/task";
import type { RunningEnvironment } from "../start/running-environment.js";

/** An agent's work, kept for verifying again, or why a new sandbox could not stand for its own. */
export type KeptWork = { snapshot: Image } | { unfit: string };

const LIST_STATE_SEC = 60;

// Builtins only: the image may have no other program.
const LIST_STATE = `slurp() { text=; { while IFS= read -r line || [ -n "$line" ]; do text=$text$line; line=; done <"$1"; } 2>/dev/null; }
echo "self $$"
for file in /dev/shm/* /dev/shm/.[!.]*; do [ -e "$file" ] && echo memory && break; done
for file in /etc/hosts /etc/resolv.conf; do slurp $file; printf 'names %s\\n' "$text"; done
for dir in /proc/[0-9]*; do
  slurp "$dir/cmdline"
  case $text in *'[ -d /proc/$0 ]'* | cat) role=holder ;; *) role=process ;; esac
  slurp "$dir/stat"
  [ -z "$text" ] || printf '%s %s\\n' "$role" "$text"
done
echo "end $$"`;

/** Output that was cut has lost its first line. */
const WHOLE = /^self (\d+)\n[^]*\nend \1\n$/;

/** What a sandbox holds that a snapshot of it would lack. */
export interface SandboxState {
  /** Names, by PID and time of start. */
  processes: Map<string, string>;
  hasFilesInMemory: boolean;
  /** The files of host names, which a provider makes anew for each sandbox. */
  names: string;
}

/** What runs in a sandbox, less this command, the forwarder and the `docker` provider's holders of commands' pipes. */
export async function readState(sandbox: Sandbox, signal: AbortSignal): Promise<SandboxState> {
  const command = ["/bin/sh", "-c", LIST_STATE];
  const request = { command, user: "0", cwd: "/", timeoutSec: LIST_STATE_SEC, signal };
  const { stdout, stderr } = await execUntil(sandbox, request, WHOLE);
  const self = WHOLE.exec(stdout)?.[1];
  // The fields are those of proc_pid_stat(5).
  const all = [...stdout.matchAll(/^(holder|process) (\d+) \((.*)\) (.*)$/gm)].map(
    ([, role, pid, name = "", rest = ""]) => {
      const fields = rest.split(" ");
      const ended = /^[ZX]$/.test(fields[0] ?? "") && Number(fields[17]) <= 1;
      return { role, pid, name, ended, parent: fields[1], key: `${String(pid)}@${String(fields[19])}` };
    },
  );
  if (!all.some(({ pid }) => pid === self))
    throw infrastructureError(
      "sandbox-exec",
      `The sandbox's processes cannot be listed. ${tailOf(stderr)}`.trimEnd(),
    );
  const holders = new Set(
    all.filter(({ role, pid }) => role === "holder" && pid !== "1").map(({ pid }) => pid),
  );
  const running = all.filter(
    ({ pid, name, parent, ended }) =>
      !ended && name !== FORWARDER_TITLE && pid !== self && !holders.has(pid) && !holders.has(parent),
  );
  return {
    processes: new Map(running.map(({ key, name }) => [key, name])),
    hasFilesInMemory: /^memory$/m.test(stdout),
    names: String(stdout.match(/^names .*$/gm)),
  };
}

/** A snapshot has only files on disk. Tests that needed anything else would fail in it, and give a wrong score. */
export async function snapshotWork(
  { sandbox, sandboxes, group }: RunningEnvironment,
  first: SandboxState | null,
  signal: AbortSignal,
): Promise<KeptWork> {
  if (group) return { unfit: "No snapshot holds the side services and volumes of a Compose file." };
  try {
    if (!first) return { unfit: "The sandbox's processes could not be listed." };
    const { processes, hasFilesInMemory, names } = await readState(sandbox, signal);
    const left = [...processes].filter(([key]) => !first.processes.has(key)).map(([, name]) => name);
    if (left.length > 0)
      return { unfit: `Processes were left running, which no snapshot holds: ${someOf(left)}.` };
    if (hasFilesInMemory) return { unfit: "Files were left in /dev/shm, which no snapshot holds." };
    if (names !== first.names)
      return { unfit: "/etc/hosts or /etc/resolv.conf was changed, which no snapshot holds." };
    const snapshot = await sandboxes.snapshot(sandbox);
    const gap = snapshot.warnings.find(({ kind }) => kind === "snapshot-incomplete");
    return gap ? { unfit: gap.message } : { snapshot };
  } catch (error) {
    signal.throwIfAborted();
    return { unfit: `There is no snapshot. ${messageOf(error)}` };
  }
}
