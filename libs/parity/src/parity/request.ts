import type { Submission } from "@benchgate/registry";
import type { Configuration } from "@benchgate/task";
import type { Conversion } from "../convert/conversion.js";
import type { Selection } from "../convert/names.js";
import type { ScoreRequest } from "../score/scorer.js";

/** What to give both sides. Paths are absolute. */
export type ParitySubject =
  { submission: Submission } | { run: string } | { sweep: true } | { published: string };

export interface ParityRequest {
  conversion: Conversion;
  subject: ParitySubject;
  selection: Selection;
  /** Holds the record, and all that a later call needs to go on where this one stopped. */
  dir: string;
  concurrency: number;
  /** Whatever else a score depends on. A stored comparison is used again only while this is the same. */
  settings: unknown;
  configuration: Configuration;
  /** What our side scores each submission with. */
  scoring: Pick<ScoreRequest, "config" | "configFile" | "repositoryRoot">;
}
