export { checksModule } from "./module.js";
export { checksPlugin } from "./plugin.js";
