import type { ParityOutput } from "./adapter-outputs.js";
import type { AuditOutput, Configuration, GateOutput } from "./outputs.js";
import type { Trial } from "./trial.js";

/** What a folder holds, and so what a report or an export is made of. */
export type Results = {
  /** The folder's name. */
  name: string;
  trials: Trial[];
  /** How far the work got, if it did not end. */
  unfinished: string | null;
} & (
  | { kind: "job"; configuration?: Configuration }
  | { kind: "gate"; output: GateOutput }
  | { kind: "audit"; output: AuditOutput }
  | { kind: "parity"; output: ParityOutput }
);

/** A trial's own files, as text. */
export interface TrialFiles {
  logs: { name: string; text: string }[];
  /** The JSON of `agent/trajectory.json`, or of each step's. */
  trajectories: { name: string; text: string }[];
  /** What was not read, and why. */
  omissions: string[];
}

export type ReadTrialFiles = (trial: Trial) => Promise<TrialFiles>;
