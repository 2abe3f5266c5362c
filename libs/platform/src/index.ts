// What the apps use, beside the public library.
export { serve } from "./commands/serve.js";
export { trustOutputSchema } from "./commands/trust.js";
export { viewOutputSchema } from "./commands/view.js";
export { worker } from "./commands/worker.js";
export { createInstance, loadRegistry } from "./instance.js";
export * from "./library.js";
