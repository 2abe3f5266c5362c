export { agentsModule, agentsPlugin } from "./module.js";
