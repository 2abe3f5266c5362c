export { adaptersModule } from "./module.js";
