export { sandboxModule, sandboxPlugin } from "./module.js";
