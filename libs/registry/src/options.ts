import { respellRefused, usageError, type TypedAt } from "@benchgate/task";
import type { StandardSchemaV1 } from "@standard-schema/spec";

/** An adapter's option is a number only if it prints as it was typed, so it can stand for text. */
export const adapterTyping: TypedAt = (path, value) =>
  path.length === 1 && (typeof value === "number" || typeof value === "boolean") ? String(value) : undefined;

/** Checks the options given for `subject` against its definition's schema, and fills in the defaults. */
export async function parseOptions(
  schema: StandardSchemaV1 | undefined,
  options: unknown,
  subject: string,
  typedAt?: TypedAt,
): Promise<unknown> {
  if (!schema) {
    const keys = Object.keys(options ?? {});
    if (keys.length === 0) return undefined;
    throw usageError(
      "bad-options",
      `Remove ${keys.join(", ")} from the options of ${subject}, which has none.`,
    );
  }
  const given = options ?? {};
  const first = await schema["~standard"].validate(given);
  const respelled = first.issues ? respellRefused(given, first.issues, typedAt) : given;
  const result = respelled === given ? first : await schema["~standard"].validate(respelled);
  if (!result.issues) return result.value;
  throw usageError(
    "bad-options",
    `Bad options for ${subject}: ${result.issues.map(describeIssue).join("; ")}`,
  );
}

function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  const key = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return key ? `${key}: ${message}` : message;
}
