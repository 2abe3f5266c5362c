export { DeployClient } from "./client/deploy-client.js";
export { sshFromFlags, type SshFlags } from "./flags.js";
export { remoteModule } from "./module.js";
export { serveRemote } from "./server/serve.js";
export type { SshOptions } from "./ssh/login.js";
