import { wholeNumber } from "@benchgate/config";
import { isUrl } from "@benchgate/git-runner";
import type { ChangeRequest } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import { resolvePath, usageError } from "@benchgate/task";
import type { ConfigChoices } from "./configuration/configurer.js";
import type { PaidRequest } from "./paid/plan.js";

const LOCK_TIMEOUT_SEC = 600;

/** What to gate, and how. The library's `GateOptions` describes each field. */
export interface GateRequest extends PaidRequest, ConfigChoices {
  repo?: string;
  pr?: number;
  head?: string;
  sha?: string;
  upstream?: ChangeRequest["upstream"];
  base?: string;
  remote?: string;
  lockTimeoutSec?: number;
  dryRun?: boolean;
  fresh?: boolean;
}

export function changeRequestOf(request: GateRequest, cwd: string, control: CallControl): ChangeRequest {
  const { upstream, repo = upstream?.url ?? ".", base = null, remote = null } = request;
  return {
    repo: isUrl(repo) ? repo : resolvePath(cwd, repo, "--repo"),
    target: targetOf(request),
    upstream,
    base,
    remote,
    lockTimeoutSec: wholeNumber("The lock's time-out", request.lockTimeoutSec ?? LOCK_TIMEOUT_SEC, 0),
    signal: control.signal,
    onNotice: (message) => control.onEvent({ type: "notice", message }),
  };
}

function targetOf({ pr, head, sha }: GateRequest): ChangeRequest["target"] {
  if (sha !== undefined && (pr === undefined || !/^[0-9a-f]{7,64}$/i.test(sha))) {
    throw usageError("bad-argument", "--sha takes at least 7 digits of a commit's SHA, and needs --pr.");
  }
  if (pr !== undefined && head === undefined)
    return { pr: wholeNumber("--pr", pr, 1), sha: sha?.toLowerCase() };
  if (head !== undefined && pr === undefined) return { head };
  throw usageError("bad-argument", "Say what to gate with either --pr N or --head REF.");
}
