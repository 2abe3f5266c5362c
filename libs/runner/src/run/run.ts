import type { Config } from "@benchgate/config";
import type { CallControl } from "../control.js";
import type { Scheduler } from "../schedule/scheduler.js";
import type { SandboxChooser } from "./choose-sandbox.js";
import type { Lease } from "./lease.js";
import type { TrialQueue } from "./trials.js";

/** One job, gate or audit, from its start to its clean-up. */
export class Run {
  readonly id: string;
  /** A folder that is removed with the run. */
  readonly scratchDir: string;

  constructor(
    private readonly lease: Lease,
    readonly trials: TrialQueue,
    /** For trials that are no part of a job, as an audit's. */
    readonly scheduler: Scheduler,
    private readonly chooser: SandboxChooser,
    private readonly control: CallControl,
  ) {
    this.id = lease.runId;
    this.scratchDir = lease.scratchDir;
  }

  /**
   * Makes sure that the verifier and a sandbox provider are usable, and gives the provider's name. With `foreign`,
   * some task is other people's, and `auto` never means `local`.
   */
  prepare(config: Config, foreign = false): Promise<string> {
    return this.chooser.prepare(config, foreign, this.lease, this.control);
  }
}
