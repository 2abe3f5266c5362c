import type { Services } from "@benchgate/registry";
import type { Checkout, CheckoutRequest } from "./checkout.js";
import type { Fork, WorkTree, WorkTreeRequest } from "./work-tree/work-tree.js";

export type { Checkout } from "./checkout.js";
export { isUrl } from "./git/url.js";
export { createLocks } from "./locks/locks.js";
export { gitRunnerModule } from "./module.js";
export type { Baseline, FileContent } from "./work-tree/baseline.js";
export type { Fork, WorkTree };

export async function openCheckout(services: Services, request: CheckoutRequest): Promise<Checkout> {
  return (await import("./checkout.js")).Checkout.open(services, request);
}

export async function openWorkTree(services: Services, request: WorkTreeRequest): Promise<WorkTree | null> {
  return (await import("./work-tree/work-tree.js")).WorkTree.open(services, request);
}

export async function reachSource(env: Services["env"], repo: string, signal: AbortSignal): Promise<string> {
  return (await import("./commits/reach.js")).reachSource(env, repo, signal);
}
