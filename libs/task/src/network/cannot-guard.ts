import { type BenchgateError, usageError } from "../errors.js";

/** The refusal to run guarded code without the guard. `fix` is a sentence that offers another way. */
export function cannotGuard(why: string, fix = ""): BenchgateError {
  const accept = "To accept that risk, set `networkGuard: off` in benchgate.yaml.";
  const message = `Cannot keep this task from the host and private networks: ${why}. ${fix && `${fix} `}${accept}`;
  return usageError("cannot-guard", message);
}
