import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, type Server } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";
import { writeFiles } from "../files.js";
import { namespaces, program, root } from "../needs.js";

export const offlineNeeds = [root, namespaces, program("ip"), program("nsenter")];

const START = `set -e
ip link set lo up
mount --bind "$1/hosts" /etc/hosts
mount -t tmpfs tmpfs /mnt
mount --bind -o ro "$2" "$2"
exec "$3" "$1/listen.mjs"`;

/** A socket stays in the namespace in which it was made, whichever process it is handed to. */
const LISTEN = `import { createServer } from "node:net";
process.on("message", (port) => {
  const server = createServer().listen(port, "127.0.0.1", () => process.send(port, server, () => server.close()));
});
process.send("ready");`;

/**
 * A machine with no network but a loopback of its own, which `hosts` lead to. Its /mnt is empty, and it cannot write
 * to `readOnly`. It reaches only the tests' servers that `forward` names.
 */
export async function offlineMachine(folder: string, { hosts, readOnly }) {
  writeFiles(folder, { hosts: `127.0.0.1 localhost ${hosts.join(" ")}\n`, "listen.mjs": LISTEN });
  const holder = spawn(
    "unshare",
    ["--net", "--mount", "sh", "-c", START, "sh", folder, readOnly, process.execPath],
    {
      stdio: ["ignore", "inherit", "inherit", "ipc"],
    },
  );
  const exited = once(holder, "exit");
  const answer = () =>
    Promise.race([once(holder, "message"), exited.then(() => Promise.reject(new Error("No namespace.")))]);
  await answer();
  const inside = ["net", "mnt"].map((name) => join("/proc", String(holder.pid), "ns", name));

  return {
    /** Until the test ends, `port` in the machine leads to the port `to` on our loopback. */
    async forward(port: number, to = port) {
      holder.send(port);
      const server: Server = (await answer())[1];
      server.on("connection", (socket) =>
        pipeline(socket, connect(to, "127.0.0.1"), socket, () => undefined),
      );
      onTestFinished(() => void server.close());
    },

    /** Starts a script in bash. What still runs of it when the test ends is killed. */
    start(script: string, cwd: string, env: NodeJS.ProcessEnv) {
      const shell = ["env", `--chdir=${cwd}`, "bash", "-o", "pipefail", "-ec", script];
      const child = spawn("nsenter", [`--net=${inside[0]}`, `--mount=${inside[1]}`, ...shell], {
        env,
        detached: true,
        stdio: ["ignore", "pipe", "pipe"],
      });
      const state = { output: "", code: undefined as number | null | undefined };
      for (const stream of [child.stdout, child.stderr])
        stream.setEncoding("utf8").on("data", (text) => (state.output += text));
      const ended = once(child, "close").then(([code]) => Object.assign(state, { code }));
      onTestFinished(async () => {
        if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, "SIGKILL");
        await ended;
      });
      return { child, state, ended };
    },

    async stop() {
      holder.kill();
      await exited;
    },
  };
}
