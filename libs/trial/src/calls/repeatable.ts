import type { ExecRequest, Sandbox } from "@benchgate/registry";
import { infrastructureError } from "@benchgate/task";

const NO_OP = ["sh", "-c", ":"];
const NO_OP_SEC = 60;

/** By the error that a call of a sandbox gave: a way to make that call again. */
const repeats = new WeakMap<object, (signal: AbortSignal) => Promise<unknown>>();

/** Undefined unless the error came from a sandbox's `exec`, `upload` or `download`. */
export function repeatOf(error: unknown): ((signal: AbortSignal) => Promise<unknown>) | undefined {
  return error instanceof Error ? repeats.get(error) : undefined;
}

/** The sandbox as a trial and its plugins use it. Commands are checked, and a failed call can be repeated. */
export function watchCalls(sandbox: Sandbox): Sandbox {
  return {
    id: sandbox.id,
    workdir: sandbox.workdir,
    warnings: sandbox.warnings,
    async exec(request) {
      requireCommandList(request);
      // The command itself may call a model, so only its start is repeated.
      const start = { command: NO_OP, user: request.user, cwd: request.cwd, timeoutSec: NO_OP_SEC };
      return repeatable(sandbox.exec(request), request.signal, (signal) =>
        sandbox.exec({ ...start, signal }),
      );
    },
    upload: (items, own) =>
      repeatable(sandbox.upload(items, own), own, (signal) => sandbox.upload(items, signal)),
    download: (request) =>
      repeatable(sandbox.download(request), request.signal, (signal) =>
        sandbox.download({ ...request, signal }),
      ),
    snapshot: () => sandbox.snapshot(),
    dispose: () => sandbox.dispose(),
  };
}

async function repeatable<T>(
  call: Promise<T>,
  signal: AbortSignal | undefined,
  repeat: (signal: AbortSignal) => Promise<unknown>,
): Promise<T> {
  try {
    return await call;
  } catch (error) {
    // An aborted call rejects with the caller's reason, which says nothing of the sandbox.
    if (error instanceof Error && error !== signal?.reason) repeats.set(error, repeat);
    throw error;
  }
}

/** A string would be split into letters, and the failure of the first would pass for a wrong answer. */
function requireCommandList({ command }: { command: unknown } & Omit<ExecRequest, "command">): void {
  if (Array.isArray(command) && command.length > 0 && command.every((word) => typeof word === "string"))
    return;
  throw infrastructureError(
    "plugin-failed",
    'exec takes its command as a list of strings, such as ["sh", "-c", "echo hello"].',
  );
}
