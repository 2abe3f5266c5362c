// What the apps use, beside the public library.
export * from "./library.js";
export { worker } from "./commands/worker.js";
export { createInstance, startPlatform } from "./instance.js";
export { doctor } from "./commands/doctor.js";
export { gate } from "./commands/gate.js";
export { trustOutputSchema } from "./commands/trust.js";
export { viewOutputSchema } from "./commands/view.js";
export { builtInRegistry, compose, type Platform } from "./compose.js";
export { defaultHome, hostOf } from "./home.js";
export { configured } from "./instance.js";
