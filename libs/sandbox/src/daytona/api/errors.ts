import { type BenchgateError, infrastructureError, messageOf } from "@benchgate/task";
import { z } from "zod";

/** What the SDK's errors carry. Reading it by shape keeps the SDK out of this module. */
const shape = z.object({
  name: z.string(),
  statusCode: z.number().optional(),
  headers: z.custom<Record<string, unknown>>().optional(),
});

/** The organization's quota is in use, and sandboxes that end will free it. */
const QUOTA_IN_USE = /Total \w+ limit exceeded/i;
const OVER_QUOTA = /quota exceeded|exceeds maximum allowed|suspended/i;

export type FailureKind = "key" | "rate" | "quota-in-use" | "quota" | "unreachable" | "transient" | "refused";

export function statusOf(error: unknown): number | undefined {
  return shape.safeParse(error).data?.statusCode;
}

export function failureKindOf(error: unknown): FailureKind {
  const { name = "", statusCode = 0 } = shape.safeParse(error).data ?? {};
  const message = messageOf(error);
  if (statusCode === 429) return "rate";
  if (statusCode >= 400 && QUOTA_IN_USE.test(message)) return "quota-in-use";
  if (statusCode >= 400 && OVER_QUOTA.test(message)) return "quota";
  if (statusCode === 401 || statusCode === 403) return "key";
  if (name.startsWith("DaytonaConnection")) return "unreachable";
  // A 409 says that the sandbox is changing its state.
  if (statusCode >= 500 || statusCode === 409 || /No available runners/i.test(message)) return "transient";
  return "refused";
}

/** Each of Daytona's limiters has a header of its own, such as `Retry-After-sandbox-create`. */
export function retryAfterMs(error: unknown): number {
  const seconds = Object.entries(shape.safeParse(error).data?.headers ?? {})
    .filter(([name]) => name.toLowerCase().startsWith("retry-after"))
    .map(([, value]) => Number(value))
    .filter(Number.isFinite);
  return 1000 * Math.max(0, ...seconds);
}

export function explain(error: unknown, task: string, address: string): BenchgateError {
  const said = messageOf(error)
    .replace(/\bBearer\s+\S+|\bdtn_\w+/gi, "redacted:DAYTONA_API_KEY")
    .replace(/\s+/g, " ")
    .replace(/\.? ?$/, "")
    .slice(0, 500);
  const fail = (kind: string, why: string, fix: string): BenchgateError =>
    infrastructureError(kind, `Cannot ${task}: ${why} (${said}). ${fix}`, error);
  switch (failureKindOf(error)) {
    case "key":
      return fail(
        "daytona-key-rejected",
        `Daytona at ${address} refuses the key`,
        "Set DAYTONA_API_KEY to a key that may write and delete sandboxes and snapshots.",
      );
    case "rate":
      return fail("daytona-rate-limited", "Daytona's rate limit held", "Run fewer trials at once, with -n.");
    case "quota-in-use":
      return fail(
        "daytona-quota",
        "your Daytona quota stayed full",
        "Run fewer trials at once, with -n, or raise the quota.",
      );
    case "quota":
      return fail("daytona-quota", "your Daytona quota forbids it", "Ask for less, or raise the quota.");
    case "unreachable":
      return fail(
        "daytona-unreachable",
        `Daytona at ${address} does not answer`,
        "Check the network and DAYTONA_API_URL.",
      );
    default:
      return fail("daytona-failed", `Daytona at ${address} gave an error`, "Run again.");
  }
}
