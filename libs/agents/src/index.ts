export { agentsModule } from "./module.js";
