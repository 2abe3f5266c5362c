import { nearMatches, usageError } from "@benchgate/task";
import { z } from "zod";

/** Words the refusal of a value. It names only the value's type, since that may be a key. */
export function mustBe(wanted: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) => {
      if (input === undefined) return `is missing. Give ${wanted}.`;
      if (Array.isArray(input)) return `must be ${wanted}, not this array.`;
      const found = input === null ? "null" : typeof input === "object" ? "an object" : `a ${typeof input}`;
      return `must be ${wanted}, not ${found}.`;
    },
  };
}

/** An object of options. One that is unknown is refused, unless it is `undefined`. */
export function optionsOf(shape: z.ZodRawShape): z.ZodType {
  const known = Object.keys(shape);
  const refuseUnknown = ({ path = [] }: { path?: PropertyKey[] }): string => {
    const near = nearMatches(String(path.at(-1)), known);
    return near.length > 0 ? `Did you mean ${near.join(" or ")}?` : `There are: ${known.join(", ")}.`;
  };
  return z.object(shape, mustBe("an object")).catchall(z.undefined({ error: refuseUnknown }));
}

/** Throws a usage error that starts with the name of the call. An unknown option is told first: it may be a missing one, misspelt. */
export function requireOptions(schema: z.ZodType, options: unknown, call: string): void {
  const issues = schema.safeParse(options).error?.issues ?? [];
  const unknown = issues.find((issue) => issue.code === "invalid_type" && issue.expected === "undefined");
  const issue = unknown ?? issues[0];
  if (!issue) return;
  const name = issue.path.join(".") || "The options";
  throw usageError(
    "bad-argument",
    `${call}: ${unknown ? `There is no option ${name}.` : name} ${issue.message}`,
  );
}
