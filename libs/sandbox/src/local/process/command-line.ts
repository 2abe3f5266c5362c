import type { Variables } from "@benchgate/task";
import type { Host } from "../host.js";
import type { User } from "../users.js";
import { SANDBOX_ROOT } from "./frame.js";
import { userNamespace } from "./kill.js";

export interface Command {
  argv: readonly string[];
  /** With no link in it. */
  cwd: string;
  env: Variables;
  user: User;
}

/** A container's default capabilities, less MKNOD. */
const CAPABILITIES =
  `chown dac_override fowner fsetid kill setgid setuid setpcap setfcap sys_chroot audit_write
  net_bind_service net_raw`.split(/\s+/);

/**
 * The host's programs that lead to a command, each becoming the next. The first byte on stdout says
 * that they got into the sandbox, which tells their failure from the command's.
 */
export function commandLine(
  host: Host,
  sandbox: { pid: number },
  { argv, cwd, env, user }: Command,
): { program: string; args: string[]; env: Variables } {
  const { nsenter, unshare, setpriv, setsid, sh } = host.programs;
  const target = `--target=${sandbox.pid}`;
  // Under other names until the last step, so that LD_PRELOAD and its like cannot reach privileged programs.
  const disguised = Object.entries(env).map(
    ([name, value], index) => [`V${index}`, `${name}=${value}`] as const,
  );
  const [program = "", ...args] = [
    ...(host.isRoot ? [] : [nsenter, target, ...userNamespace(host)]),
    ...[unshare, "--uts"],
    ...[nsenter, target, "--mount", "--pid", "--ipc", "--net"],
    // Or `kill 0` would reach `nsenter`, which waits outside for the exit code.
    setsid,
    ...[setpriv, "--inh-caps=-all", `--bounding-set=-all,+${CAPABILITIES.join(",+")}`],
    ...(host.isRoot ? [`--regid=${user.gid}`, `--groups=${user.groups.join()}`] : []),
    ...[sh, "-c", 'umask 022 && echo && exec "$@"', "sh"],
    ...[host.programs.env, "-S", ["-i --", ...disguised.map(([name]) => `"\${${name}}"`)].join(" ")],
    ...[unshare, `--root=${SANDBOX_ROOT}`, `--wd=${cwd}`, `--setuid=${user.uid}`, "--", ...argv],
  ];
  return { program, args, env: Object.fromEntries(disguised) };
}
