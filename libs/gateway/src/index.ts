export { createGateway } from "./gateway.js";
export { gatewayModule } from "./module.js";
