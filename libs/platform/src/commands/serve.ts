import { homedir } from "node:os";
import { tokens } from "@benchgate/registry";
import { createContainer } from "../container/compose.js";
import { hostOf } from "../container/host.js";
import { doctor } from "./doctor.js";
import { gate } from "./gate.js";

/** What `dist/remote.js` does on a deploy server. It takes its request from standard input. */
export async function serve(signal: AbortSignal): Promise<void> {
  const { serveRemote } = await import("@benchgate/remote");
  return serveRemote(signal, async (env) => {
    const instance = await createContainer(hostOf({ env, cwd: homedir() }));
    return {
      services: instance.get(tokens.services),
      gate: (options, sent) => gate(instance, options, { sent }),
      // The client's --trust speaks of its own checkout, not of the server's.
      doctor: (options, sent) => doctor(instance, { ...options, trust: false }, sent),
    };
  });
}
