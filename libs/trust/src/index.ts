export { trustModule } from "./module.js";
export { Trust } from "./trust.js";
