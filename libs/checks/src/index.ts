export { checksModule } from "./module.js";
export { checksPlugin } from "./rules/index.js";
