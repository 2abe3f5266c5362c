import type { ExecRequest, Sandbox } from "@benchgate/registry";
import { infrastructureError } from "@benchgate/task";

/** A string would be split into letters, and the failure of the first would pass for a wrong answer. */
export function requireCommandList({ command }: ExecRequest): void {
  if (Array.isArray(command)) return;
  throw infrastructureError(
    "plugin-failed",
    'exec takes its command as a list, such as ["sh", "-c", "echo hello"].',
  );
}

/** The sandbox as a verifier gets it. */
export function withCommandLists(sandbox: Sandbox): Sandbox {
  return {
    ...{ id: sandbox.id, workdir: sandbox.workdir, warnings: sandbox.warnings },
    async exec(request) {
      requireCommandList(request);
      return sandbox.exec(request);
    },
    upload: (items, signal) => sandbox.upload(items, signal),
    download: (request) => sandbox.download(request),
    snapshot: () => sandbox.snapshot(),
    dispose: () => sandbox.dispose(),
  };
}
