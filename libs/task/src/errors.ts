import type { Failure, Owner } from "./results/failure.js";

const brand = Symbol.for("benchgate.error");

/** A failure that we can explain. Its message is shown alone, so it names the cause and the fix. */
export class BenchgateError extends Error {
  override readonly name = "BenchgateError";
  readonly [brand] = true;

  constructor(
    readonly owner: Owner,
    readonly kind: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  toJSON(): Failure {
    return toFailure(this);
  }
}

/** Unlike `instanceof`, this holds for an error from a plugin that has its own copy of benchgate. */
export function isBenchgateError(error: unknown): error is BenchgateError {
  return error instanceof Error && brand in error;
}

/** Bad arguments, configuration or input path. */
export function usageError(kind: string, message: string, cause?: unknown): BenchgateError {
  return new BenchgateError("usage", kind, message, { cause });
}

/** Something that the task's author has to mend. */
export function taskError(kind: string, message: string, cause?: unknown): BenchgateError {
  return new BenchgateError("task", kind, message, { cause });
}

/** Our side failed: the engine, the network, the disk, a lock. */
export function infrastructureError(kind: string, message: string, cause?: unknown): BenchgateError {
  return new BenchgateError("infrastructure", kind, message, { cause });
}

/** A signal stopped the work. */
export function interruptedError(cause?: unknown): BenchgateError {
  return infrastructureError("interrupted", "Interrupted before it finished.", cause);
}

/** The message of whatever was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** An error that nobody explained is ours: it must never count against a task or a submission. */
export function toFailure(error: unknown): Failure {
  if (isBenchgateError(error)) return { kind: error.kind, owner: error.owner, message: error.message };
  if (codeOf(error) === "ENOSPC") {
    const message = `The disk is full (${messageOf(error)}). Free some space and run again.`;
    return { kind: "disk-full", owner: "infrastructure", message };
  }
  return { kind: "internal", owner: "infrastructure", message: `Unexpected error: ${messageOf(error)}` };
}
