export { adaptersModule, adaptersPlugin } from "./module.js";
