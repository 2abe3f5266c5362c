export { createNetworks, networkModule } from "./module.js";
