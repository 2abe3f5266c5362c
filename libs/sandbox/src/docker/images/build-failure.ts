/** Reads a builder's final error, which is apart from the steps' output but may quote the Dockerfile. */
import type { Refusal } from "../engine/errors.js";

export type Cause = "task" | "parent" | "download" | "race" | "engine";

/** How Podman, the classic builder and BuildKit end their report of a `RUN` that failed. */
const RUN_FAILED =
  /(: exit status|returned a non-zero code:|did not complete successfully: exit code:) \d+\s*$/;

/** How they begin their report of an image that they could not get. A task's own words come only later. */
const PARENT_FAILED = [
  /^(error )?creating build container: /,
  /^(invalid from flag value \S+: )?(toomanyrequests|unauthorized|denied|(Get|Head) "https?:|received unexpected HTTP status|error (pulling image configuration|parsing HTTP \d+|from registry)|failed to (resolve reference|copy: httpReadSeeker|authorize)|unexpected status)/,
  /^(rpc error: code = \w+ desc = )?(failed to solve: )?(\S+: )?(failed to (load cache key|compute cache key): )?(failed to (resolve source metadata for|copy: (httpReadSeeker|read tcp)|authorize|do request)|unexpected status)/,
];
/** Podman gives no reason for these. */
const COPIED_IMAGE_FAILED = /^\S+ (--)?from=\S+: no stage or image found with that name\s*$/;
/** How Podman, BuildKit and the classic builder report that the server of an `ADD` is busy or broken. */
const SERVER_BUSY = /(invalid response status|failed to GET \S+ with status) (429|5\d\d)\b/;

/** Podman's search of its layer cache fails when another client removes an image meanwhile. */
const RACE = /(layer|image) not known/;
const ENGINE_FAULT =
  /no space left on device|input\/output error|context canceled|no active session|rpc error/i;

/** `step` is the instruction that began last, if the builder names it. */
export function causeOf({ said, status }: Refusal, step: string): Cause {
  if (RUN_FAILED.test(said)) return "task";
  const own = said.replace(step, "");
  if (RACE.test(own)) return "race";
  if (/no space left on device/i.test(own)) return "engine";
  if ([...PARENT_FAILED, COPIED_IMAGE_FAILED].some((pattern) => pattern.test(said))) return "parent";
  if (SERVER_BUSY.test(own)) return "download";
  // Whether the engine judged the Dockerfile, rather than failed to take it.
  const isVerdict = status === 200 || status === 400 || /parse error/i.test(said);
  return isVerdict && !ENGINE_FAULT.test(own) ? "task" : "engine";
}
