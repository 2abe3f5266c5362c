export { verifierModule } from "./module.js";
