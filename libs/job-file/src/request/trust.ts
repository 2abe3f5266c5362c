import type { Config } from "@benchgate/config";
import { token } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import type { JobRequest } from "@benchgate/store";

export interface TrustCall {
  /** Takes the checkout as the user's own. */
  trust?: boolean;
  signal?: AbortSignal;
}

/** A configuration that a call is about to use. */
export interface ConfigInUse {
  /** Absolute. */
  file: string;
  config: Config;
  /** The folder that its base images are built from. */
  root: string;
  /** Whether the user named the file. */
  named: boolean;
  /** False if the call builds no base image from the disk. */
  builds?: boolean;
}

/** What a job needs of `libs/trust`, which imports this library and so binds the token itself. */
export interface JobTrust {
  requireJob(file: string, call: TrustCall): Promise<void>;
  requireConfig(used: ConfigInUse, call: TrustCall): Promise<void>;
  markForeign(
    tasks: JobRequest["tasks"],
    trust: boolean | undefined,
    control: CallControl,
  ): Promise<JobRequest["tasks"]>;
}

export const jobTrustToken = token<JobTrust>("jobTrust");
