export { networkModule } from "./module.js";
