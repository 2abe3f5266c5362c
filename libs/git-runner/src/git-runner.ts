import type { Change, ChangeRequest, ChangeSource, Services } from "@benchgate/registry";
import type { Checkout, CheckoutRequest } from "./checkout.js";
import type { WorkTree, WorkTreeRequest } from "./work-tree/work-tree.js";

/** The one way into git repositories. The code behind each method loads on first use. */
export class GitRunner implements ChangeSource {
  constructor(private readonly services: Services) {}

  /** The pull request or branch that a gate tests. */
  async open(request: ChangeRequest): Promise<Change> {
    return (await import("./open.js")).openChange(this.services, request);
  }

  /** The tasks of one commit of any repository. */
  async openCheckout(request: CheckoutRequest): Promise<Checkout> {
    return (await import("./checkout.js")).Checkout.open(this.services, request);
  }

  /** A clone on this machine, to compare with its default branch. Null if it has no remote. */
  async openWorkTree(request: WorkTreeRequest): Promise<WorkTree | null> {
    return (await import("./work-tree/work-tree.js")).WorkTree.open(this.services, request);
  }

  /** Names the repository that a gate of `repo` would take pull requests from, once it has answered. */
  async reachSource(repo: string, signal: AbortSignal): Promise<string> {
    return (await import("./open.js")).reachSource(this.services.env, repo, signal);
  }
}
