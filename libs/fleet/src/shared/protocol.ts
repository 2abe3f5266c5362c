// What clients and workers leave for each other in the store.
import type { Amount } from "@benchgate/registry";
import type { Audited, Resources } from "@benchgate/runner";
import type { Tags } from "@benchgate/store";
import type { Failure, TaskReading, Trial } from "@benchgate/task";
import type { RetryPolicy, RunSettings, TrialSpec } from "@benchgate/trial";
import { Blobs } from "../store/blobs.js";
import type { Store } from "../store/store.js";
import type { Requirements } from "./worker-info.js";

/** What a client queues in one go. The store holds its manifest at `key`, and the rest in the folder `key.d`. */
export class Round {
  /** Results that no client has taken yet, by id. */
  readonly inbox: string;
  /** An empty object for each result that a client has taken. */
  readonly collected: string;
  /** Why a worker takes none of the round's work, by worker. */
  readonly refusals: string;
  readonly folder: string;
  /** Plans and logs. */
  readonly blobs: Blobs;

  constructor(
    store: Store,
    readonly key: string,
  ) {
    this.folder = `${key}.d`;
    this.inbox = `${this.folder}/inbox`;
    this.collected = `${this.folder}/collected`;
    this.refusals = `${this.folder}/refusals`;
    this.blobs = new Blobs(store, `${this.folder}/blobs`);
  }
}

/** Tasks, base images' contexts and submissions, which runs share. */
export function bundlesOf(store: Store): Blobs {
  return new Blobs(store, "bundles", true);
}

/** The workflow that keeps a run's budget, or one trial's if the run has none. */
export function budgetWorkflowId(runId: string, trialId?: string): string {
  return `benchgate/${runId}/budget${trialId === undefined ? "" : `/${trialId}`}`;
}

export interface Manifest {
  taskQueue: string;
  /** Each workflow with the ids of its work. */
  workflows: Record<string, string[]>;
}

/** What all work of a round shares. */
export interface Plan {
  settings: Omit<RunSettings, "repositoryRoot" | "scratchDir" | "ledger">;
  /** The bundles that the configuration's `images` are built from. */
  images: string[];
  requirements: Requirements;
  retry: RetryPolicy;
  /** What the run had spent before this round. */
  spent: Amount;
  /** The ids of the images that the job's earlier scores rest on, by name. A gate has none. */
  tags?: Tags;
}

export interface UploadedTask {
  bundle: string;
  /** With the client's paths. */
  reading: TaskReading;
}

interface WorkItem {
  id: string;
  /** The digest of an `UploadedTask`. */
  task: string;
  need: Resources;
}

/** At most `limit` trials of the group run at a time, in the whole fleet. */
export interface Limit {
  group: string;
  limit: number;
}

export interface TrialWork extends WorkItem {
  spec: Omit<TrialSpec, "reading" | "settings" | "submission">;
  /** In place of the plan's, since one job may mix the user's own tasks with other people's. */
  access: Pick<RunSettings, "foreign" | "variables">;
  /** A bundle, and the name of the one file in it unless the submission is a folder. */
  submission?: { bundle: string; file?: string };
  /** What the trial had spent before. */
  spent?: Amount;
}

export interface AuditWork extends WorkItem {
  audit: { path: string; digest: string | null; known: readonly Trial[] };
}

export type Work = TrialWork | AuditWork;

export interface Batch {
  /** The digest of a `Plan`. */
  plan: string;
  work: Work[];
}

/** How work ended: with one of `trial`, `audited` and `failure`. */
export interface Outcome {
  trial?: Trial;
  audited?: Audited;
  failure?: Failure;
  /** The digest of an archive. */
  logs?: string;
  /** What all tries of this round spent. */
  spent?: Amount;
  notices?: string[];
  /** The ids of the images that a score rests on. */
  tags?: Tags;
}
