import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { describeWith, namespaces, program, root } from "#test/needs";
import { tempFolder } from "#test/files";
import { killTreeCommand, newSandboxToken } from "./kill-tree.js";

const token = newSandboxToken();
const killScript = killTreeCommand(token, { pid: 0, session: 0, ticks: 0 })[2];

// The first process of a PID namespace. It starts $EARLIER and $COMMAND, which each make a file when they
// are ready, runs the kill script, and then reports through $AFTER.
const scene = `
wait_for() { until [ -e "$1" ]; do sleep 0.01; done; }
sleepers() { for d in /proc/[0-9]*; do tr '\\0' ' ' <$d/cmdline; echo; done 2>/dev/null | grep '^sleep 9' | sort; }
exec 3>&1 >/dev/null
setsid sh -c "$EARLIER" 3>&- 2>&- &
wait_for earlier
setsid sh -c 'cat /proc/$$/stat >stat; eval "$COMMAND"' 3>&- 2>&- &
wait_for ready
set -- $(cat stat)
$KILL_SHELL -c "$KILL" sh "$TOKEN" "$1" "$6" "\${22}" all
echo "exit $?" >&3
eval "$AFTER" >&3
`;

function inNamespace(variables: Record<string, string>) {
  const flags = [
    ...(root.met() ? [] : ["--map-root-user"]),
    "--pid",
    "--kill-child",
    "--fork",
    "--mount-proc",
  ];
  const defaults = { EARLIER: ": >earlier", AFTER: "sleepers", TOKEN: token, KILL: killScript };
  const { stdout, stderr } = spawnSync("unshare", [...flags, "sh", "-c", scene, token], {
    cwd: tempFolder(),
    env: { PATH: process.env.PATH, ...defaults, ...variables },
    encoding: "utf8",
    timeout: 60_000,
    killSignal: "SIGKILL",
  });
  return { lines: stdout.split("\n").flatMap((line) => line.trim() || []), stderr };
}

const untilRunning = (count: number) =>
  `until [ "$(cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 9[0-9][0-9] ' | wc -l)" -ge ${count} ]; do :; done`;

for (const KILL_SHELL of ["dash", "bash", "busybox sh"]) {
  describeWith([namespaces, program(KILL_SHELL.split(" ")[0])], `the kill script under ${KILL_SHELL}`, () => {
    it("kills children that left by setsid, env -i, a double fork or an odd name", () => {
      const COMMAND = `setsid sleep 901 & env -i sleep 902 & (setsid sleep 903 &)
        sh -c 'printf "a) Z 1\\nb" >/proc/$$/comm; : >named; sleep 904; :' &
        until [ -e named ]; do :; done; : >ready; sleep 905`;
      const AFTER = "sleepers; grep -l 'a) Z' /proc/[0-9]*/comm";
      expect(inNamespace({ KILL_SHELL, COMMAND, AFTER }).lines).toEqual(["exit 0"]);
    });

    it("spares an earlier server, and the children and orphans that it made meanwhile", () => {
      const EARLIER = `: >earlier; until [ -e asked ]; do sleep 0.01; done
        n=91; setsid sleep \${n}1 & (sleep \${n}2 &); ${untilRunning(2)}; : >answered; wait`;
      const COMMAND = ": >asked; until [ -e answered ]; do sleep 0.01; done; : >ready; sleep 900";
      const { lines } = inNamespace({ KILL_SHELL, EARLIER, COMMAND });
      expect(lines).toEqual(["exit 0", "sleep 911", "sleep 912"]);
    });

    it("catches a process that keeps moving to a new PID, and lets a busy server run on", () => {
      // Idle processes slow the script, so that both fork while it runs, unless they are stopped.
      const EARLIER = `for idle in $(seq 150); do sleep 800 & done
        : >earlier; while :; do /bin/true; echo >>served; done`;
      // One process at a time, which ends by itself.
      const COMMAND = `hop() { echo >>hops; [ $1 = 20 ] && : >ready; [ $1 -lt 20000 ] && hop $(($1 + 1)) & }
        (hop 0); sleep 900`;
      const AFTER = `before=$(wc -c <hops); : >served; until [ "$(wc -c <served)" -gt 50 ]; do :; done
        echo "hopped $(($(wc -c <hops) - before))"; sleepers`;
      expect(inNamespace({ KILL_SHELL, EARLIER, COMMAND, AFTER }).lines).toEqual(["exit 0", "hopped 0"]);
    });

    it.each([newSandboxToken(), ""])(
      "signals nothing where the first process lacks the token (%#)",
      (TOKEN) => {
        const COMMAND = `n=90; sleep \${n}0 & ${untilRunning(1)}; : >ready; wait`;
        const { lines, stderr } = inNamespace({ KILL_SHELL, COMMAND, TOKEN });
        expect(lines).toEqual(["exit 2", "sleep 900"]);
        expect(stderr).toContain("outside a sandbox");
      },
    );
  });
}
