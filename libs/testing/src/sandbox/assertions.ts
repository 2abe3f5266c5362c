import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExecRequest, ExecResult, Sandbox } from "@benchgate/registry";
import { type Owner, isBenchgateError } from "@benchgate/task";

type Options = Omit<ExecRequest, "command">;

export function shell(sandbox: Sandbox, script: string, options: Options = {}): Promise<ExecResult> {
  return sandbox.exec({ command: ["sh", "-c", script], ...options });
}

/** The lines that a script prints. Each of its commands must succeed. */
export async function linesOf(sandbox: Sandbox, script: string, options: Options = {}): Promise<string[]> {
  const { exitCode, stdout, stderr } = await shell(sandbox, `set -e\n${script}`, options);
  assert.equal(exitCode, 0, `The script exited with ${String(exitCode)}:\n${script}\n${stdout}${stderr}`);
  return stdout === "" ? [] : stdout.replace(/\n$/, "").split("\n");
}

/** The arguments of the `/bin/sleep 9NN` commands that are alive. Cases leave those as marks. */
export async function sleepers(sandbox: Sandbox): Promise<string[]> {
  const script = `for file in /proc/[0-9]*/cmdline; do tr '\\0' ' ' <"$file" || :; echo; done 2>/dev/null`;
  const commands = await linesOf(sandbox, script);
  return commands.flatMap((command) => /^\/bin\/sleep (9\d\d) $/.exec(command)?.[1] ?? []).sort();
}

/** A script that waits until the process last put in the background has become `sleep`. */
export const UNTIL_ASLEEP = `until [ "$(cat /proc/$!/comm)" = sleep ]; do sleep 0.01; done`;

/** Asserts a `BenchgateError`. */
export async function assertExplained(
  attempt: Promise<unknown>,
  { owner, message = /./ }: { owner?: Owner; message?: RegExp } = {},
): Promise<void> {
  await assert.rejects(attempt, (error) => {
    assert.ok(isBenchgateError(error), `Expected a BenchgateError, not ${String(error)}`);
    assert.match(error.message, message);
    if (owner) assert.equal(error.owner, owner);
    return true;
  });
}

export async function assertAborted(attempt: Promise<unknown>, signal: AbortSignal): Promise<void> {
  await assert.rejects(attempt, (error) => signal.aborted && error === signal.reason);
}

export async function eventually(what: string, holds: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 20_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `Waited in vain until ${what}`);
    await sleep(25);
  }
}
