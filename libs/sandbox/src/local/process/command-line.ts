import type { Variables } from "@benchgate/task";
import type { User } from "../files/users.js";
import { type Host, enterOptions } from "../host/host.js";
import { SANDBOX_ROOT } from "./outer-root.js";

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
  initPid: number,
  { argv, cwd, env, user }: Command,
): { program: string; args: string[]; env: Variables } {
  const { nsenter, unshare, setpriv, setsid, sh } = host.programs;
  // Under other names until the last step, so that LD_PRELOAD and its like cannot reach privileged programs.
  const renamed = Object.entries(env).map(
    ([name, value], index) => [`V${index}`, `${name}=${value}`] as const,
  );
  const [program = "", ...args] = [
    ...(host.isRoot ? [] : [nsenter, ...enterOptions(host, initPid)]),
    ...[unshare, "--uts"],
    ...[nsenter, `--target=${initPid}`, "--mount", "--pid", "--ipc", "--net"],
    // Or `kill 0` would reach `nsenter`, which waits outside for the exit code.
    setsid,
    ...[setpriv, "--inh-caps=-all", `--bounding-set=-all,+${CAPABILITIES.join(",+")}`],
    ...(host.isRoot ? [`--regid=${user.gid}`, `--groups=${user.groups.join()}`] : []),
    ...[sh, "-c", 'umask 022 && echo && exec "$@"', "sh"],
    ...[host.programs.env, "-S", ["-i --", ...renamed.map(([name]) => `"\${${name}}"`)].join(" ")],
    ...[unshare, `--root=${SANDBOX_ROOT}`, `--wd=${cwd}`, `--setuid=${user.uid}`, "--", ...argv],
  ];
  return { program, args, env: Object.fromEntries(renamed) };
}
