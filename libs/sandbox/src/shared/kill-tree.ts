import { randomBytes } from "node:crypto";
import type { ExecRequest } from "@benchgate/registry";
import type { CommandStart } from "./command-start.js";

/** The last line that `killTreeCommand` prints when it succeeds. */
export const ALL_KILLED = "all killed";

export type KillScope = Pick<ExecRequest, "keepDetached" | "opensSessions">;

/** Make one for each sandbox, and put it anywhere in the command line of the sandbox's first process. */
export function newSandboxToken(): string {
  return `benchgate-sandbox-${randomBytes(12).toString("hex")}`;
}

/** How many new sessions may lie between a command and a descendant that dies with it. Null if detaching saves none. */
export function sessionsToEnter({ keepDetached, opensSessions }: KillScope): number | null {
  if (!keepDetached) return null;
  return opensSessions ? 1 : 0;
}

/**
 * A command that kills all that began with `start`. Run it as root in the sandbox's PID namespace.
 * It exits with 0 once none of them can run again, with 1 if it may not signal one, and with 2, having
 * signalled nothing, where the first process lacks the token.
 *
 * The whole sandbox is stopped meanwhile, so that no process forks, or acts on another's death. It spares what is
 * older than the command, what descends from that by parent or by session, and other commands that entered
 * the namespace from outside.
 *
 * Two more arguments may follow: a file that holds the token in place of the first process, and the PIDs,
 * in one word, of processes to spare with their descendants.
 */
export function killTreeCommand(token: string, start: CommandStart, scope: KillScope = {}): string[] {
  const args = [start.pid, start.session, start.ticks, sessionsToEnter(scope) ?? "all"];
  return ["/bin/sh", "-c", KILL, "sh", token, ...args.map(String)];
}

/** A command that sends a signal to every process of a sandbox but its first. It refuses as `killTreeCommand` does. */
export function signalAllCommand(token: string, signal: "STOP" | "CONT"): string[] {
  const script = `token=$1 proof=/proc/1/cmdline\n${REQUIRE_SANDBOX}\nkill -${signal} -1 2>/dev/null; exit 0`;
  return ["/bin/sh", "-c", script, "sh", token];
}

// Builtins only, and no subshell: the image may have no other program, and the sandbox no PID to spare.
const REQUIRE_SANDBOX = `
read_file() {
  text=
  { while IFS= read -r line || [ -n "$line" ]; do text=$text$line; line=; done <"$1"; } 2>/dev/null
}

refuse() { echo "Refusing to signal processes outside a sandbox." >&2; exit 2; }
case $token in benchgate-sandbox-????????*) ;; *) refuse ;; esac
read_file "$proof"
case $text in *"$token"*) ;; *) refuse ;; esac
read_file /proc/self/stat
[ "\${text%% *}" = $$ ] && [ $$ != 1 ] || refuse`;

const KILL = `
token=$1 first=$2 first_session=$3 since=$4 sessions=$5 proof=\${6:-/proc/1/cmdline} spared=" $7 "
${REQUIRE_SANDBOX}

trap 'kill -CONT -1 2>/dev/null' EXIT
kill -STOP -1 2>/dev/null

# Fails if the process is gone.
read_stat() {
  read_file "/proc/$1/stat"
  set -- "$1" \${text##*) }
  [ $# -gt 20 ] || return 1
  state=$2 parent=$3 session=$5 threads=\${19} ticks=\${21}
}

clock() { read_file /proc/uptime; now=\${text%%.*}; }

# A thread that is inside fork stops only once its child exists, so the list must wait for it.
clock; deadline=$((now + 3))
for dir in /proc/[0-9]*/task/*; do
  case $dir in /proc/1/* | /proc/$$/*) continue ;; esac
  while read_stat "\${dir#/proc/}" && [ "$state" = R ] && [ "$now" -le "$deadline" ]; do clock; done
done

at=$$
while [ "$at" -gt 1 ] && read_stat "$at"; do spared="$spared$at " at=$parent; done

# Each process that is younger than the command is listed under its parent, as PID:SESSION.
command= old_sessions=" " children_1=
for dir in /proc/[0-9]*; do
  pid=\${dir#/proc/}
  read_stat "$pid" || continue
  if [ "$pid" = "$first" ] && [ "$ticks" = "$since" ]; then command=$pid:$session:0
  elif [ "$ticks" -lt "$since" ] || { [ "$ticks" = "$since" ] && [ "$pid" -lt "$first" ]; }; then
    [ "$session" = 0 ] || [ "$session" = "$first_session" ] || old_sessions="$old_sessions$session "
  else eval "children_$parent=\\"\\$children_$parent $pid:$session\\""; fi
done

# Adds to $next the children of process $1, which is in session $2, and $3 new sessions away from the command.
follow() {
  eval "children=\\$children_$1"
  for child in $children; do
    away=$3
    [ "\${child#*:}" = "$2" ] || away=$((away + 1))
    if [ "$sessions" = all ]; then
      case $spared in *" \${child%:*} "*) continue ;; esac
      case $old_sessions in *" \${child#*:} "*) continue ;; esac
    elif [ "$away" -gt "$sessions" ]; then continue; fi
    next="$next $child:$away"
  done
}

next=$command to_kill=
[ "$sessions" != all ] || follow 1 0 0
while [ -n "$next" ]; do
  generation=$next next=
  for each in $generation; do
    rest=\${each#*:} to_kill="\${each%%:*} $to_kill"
    follow "\${each%%:*}" "\${rest%:*}" "\${rest#*:}"
  done
done

# Children first: the kernel wakes a stopped process group that loses its parent.
for pid in $to_kill; do
  kill -s KILL "$pid" 2>/dev/null || [ ! -d "/proc/$pid" ] || { echo "Process $pid cannot be killed." >&2; exit 1; }
done

# One that the kernel holds for longer dies before it runs again.
clock; deadline=$((now + 10))
for pid in $to_kill; do
  while [ "$now" -le "$deadline" ] && read_stat "$pid"; do
    case $state$threads in [ZX][01]) break ;; esac
    clock
  done
done
echo "${ALL_KILLED}"
`;
