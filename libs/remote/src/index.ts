export { DeployClient } from "./client/client.js";
export { Heard } from "./client/heard.js";
export { sshFromFlags, type SshFlags } from "./flags.js";
export { remoteModule } from "./module.js";
export { parseEnvironment } from "./server/environment.js";
export { serveRemote } from "./server/serve.js";
export type { SshOptions } from "./ssh/login.js";
