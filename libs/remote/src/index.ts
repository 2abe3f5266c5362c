export { sshFromFlags, type SshFlags } from "./flags.js";

/** What `dist/remote.js` does on the server. It takes its request from standard input. */
export async function serveRemote(signal: AbortSignal): Promise<void> {
  return (await import("./server/serve.js")).serve(signal);
}
export { Heard } from "./client/heard.js";
export { parseEnvironment } from "./server/environment.js";
export { DeployServer } from "./ssh/deploy-server.js";
export type { SshOptions } from "./ssh/login.js";
export { messageLine } from "./ssh/mark.js";
export { diagnoseServer } from "./client/doctor.js";
export { gateOnServer } from "./client/gate.js";
