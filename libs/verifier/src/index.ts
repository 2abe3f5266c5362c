export { verifierModule, verifierPlugin } from "./module.js";
