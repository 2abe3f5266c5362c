export type { Checkout } from "./checkout.js";
export { GitRunner } from "./git-runner.js";
export { isUrl } from "./git/url.js";
export { createLocks } from "./locks/locks.js";
export { gitRunnerModule } from "./module.js";
export type { Baseline, FileContent } from "./work-tree/baseline.js";
export type { Fork, WorkTree } from "./work-tree/work-tree.js";
