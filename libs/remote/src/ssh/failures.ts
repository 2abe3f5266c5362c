import { type BenchgateError, infrastructureError, isBenchgateError, tailOf } from "@benchgate/task";
import { badKey } from "./key.js";
import type { Login } from "./login.js";

/** The exit code of ssh itself, as opposed to that of the command. */
const SSH_FAILED = 255;

/** Whether another connection may succeed. */
export function isDrop(error: unknown): error is BenchgateError {
  return isBenchgateError(error) && ["ssh-unreachable", "ssh-stalled"].includes(error.kind);
}

export function stalled({ label, timeoutSec }: Login): BenchgateError {
  return infrastructureError(
    "ssh-stalled",
    `${label} has not answered for ${timeoutSec} s. Check the host, the port and the firewall, ` +
      "that the server is not overloaded, and that the login's start-up files wait for nothing.",
  );
}

/** Why a session ended before its answer. `output` is all that was not a message of ours. */
export function endedEarly({ label, pinned }: Login, code: number | null, output: string): BenchgateError {
  const said = output.trim() === "" ? "" : ` It said: ${tailOf(output).trim()}`;
  if (code !== SSH_FAILED && code !== null) {
    const fix = "Check that the login may run commands, and that the server has sh, tar and free space.";
    return infrastructureError(
      "server-failed",
      `The command on ${label} ended with code ${code}. ${fix}${said}`,
    );
  }
  if (output.includes("Host key verification failed")) {
    const [, file = "known_hosts", line = "?"] = /^Offending .*? in (.*):(\d+)\s*$/m.exec(output) ?? [];
    const fix = pinned
      ? "is not among the known hosts that were given. If the server was rebuilt, put its new key there."
      : `has changed. If the server was rebuilt, remove the old key: line ${line} of ${file}.`;
    return infrastructureError("ssh-host-key", `The host key of ${label} ${fix}`);
  }
  if (/^Load key .*: (invalid format|error in libcrypto|incomplete message)/m.test(output))
    return badKey("is damaged, so ssh cannot read it. Set it again from the key's file.");
  if (/Permission denied \(|Too many authentication failures/.test(output)) {
    const fix = "Check the user, and add the key's public half to that user's ~/.ssh/authorized_keys.";
    return infrastructureError("ssh-refused", `${label} refused the login. ${fix}${said}`);
  }
  const message = `The connection to ${label} failed. Check the host, the port and the network.${said}`;
  return infrastructureError("ssh-unreachable", message);
}
