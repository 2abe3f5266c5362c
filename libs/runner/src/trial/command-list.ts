import type { ExecRequest } from "@benchgate/registry";
import { infrastructureError } from "@benchgate/task";

/** A string would be split into letters, and the failure of the first would pass for a wrong answer. */
export function requireCommandList({ command }: ExecRequest): void {
  if (Array.isArray(command)) return;
  throw infrastructureError(
    "plugin-failed",
    'exec takes its command as a list, such as ["sh", "-c", "echo hello"].',
  );
}
