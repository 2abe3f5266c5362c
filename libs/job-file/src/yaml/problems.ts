import { maskSecretsIn, nearMatches, quote, valueAt } from "@benchgate/task";
import { z } from "zod";

export const MOST_PROBLEMS = 50;

const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys with values",
  record: "keys with values",
};

export interface Problem {
  path: string[];
  message: string;
}

/** Words one of zod's issues for the file's author. */
export function schemaProblems(issue: z.core.$ZodIssue, schema: z.ZodType, content: unknown): Problem[] {
  const path = issue.path.map(String);
  if (issue.code === "invalid_union") {
    // Where only unknown keys keep a value from one of its forms, those keys are the problem.
    const near = issue.errors.find(
      (form) => form.length > 0 && form.every(({ code }) => code === "unrecognized_keys"),
    );
    if (near)
      return near.flatMap((inner) =>
        schemaProblems({ ...inner, path: [...issue.path, ...inner.path] }, schema, content),
      );
  }
  if (issue.code !== "unrecognized_keys") return [{ path, message: explain(issue, path, content) }];
  const known = keysAt(schema, path);
  return issue.keys.slice(0, MOST_PROBLEMS).map((key) => {
    const [near] = nearMatches(key, known);
    const choice = known.length > 0 ? `Use one of: ${known.join(", ")}.` : "Remove it.";
    return { path: [...path, key], message: `unknown key. ${near ? `Did you mean ${near}?` : choice}` };
  });
}

function explain(issue: z.core.$ZodIssue, path: string[], content: unknown): string {
  const value = valueAt(content, path);
  // Only what should be a number, a boolean or a choice is shown, since other values may be secrets.
  const shown = (isHarmless: boolean): string => {
    if (value === null || value === undefined) return ", and has no value. Give one, or remove the key.";
    return isHarmless && typeof value !== "object" ? `, and is ${quote(maskSecretsIn(value))}.` : ".";
  };
  if (issue.code === "invalid_value") return `must be ${issue.values.map(String).join(" or ")}${shown(true)}`;
  if (issue.code !== "invalid_type") return issue.message;
  if (value === undefined) return "is missing. Add it.";
  const isNumber = ["number", "int"].includes(issue.expected);
  const isSize = isNumber && /(Mb|_mb)$/.test(path.at(-1) ?? "");
  const kind = isSize ? "a size such as 4096 or 4G" : (KINDS[issue.expected] ?? issue.expected);
  const hasComma = isNumber && typeof value === "string" && value.includes(",");
  return `must be ${kind}${shown(isNumber || issue.expected === "boolean")}${hasComma ? " Write it without a comma, as in 1200.5." : ""}`;
}

/** A key that may be null, or of several forms, has a schema for each. */
function keysAt(schema: z.ZodType, path: readonly string[]): string[] {
  type Node = z.core.JSONSchema.JSONSchema;
  const forms = (node: z.core.JSONSchema._JSONSchema | undefined): Node[] =>
    typeof node === "object" ? [node, ...(node.anyOf ?? node.oneOf ?? node.allOf ?? []).flatMap(forms)] : [];
  const child = (node: Node, key: string): Node[] =>
    forms(
      node.properties?.[key] ??
        (Array.isArray(node.items) ? undefined : node.items) ??
        node.additionalProperties,
    );
  const nodes = path.reduce(
    (above, key) => above.flatMap((node) => child(node, key)),
    forms(z.toJSONSchema(schema, { io: "input" })),
  );
  return [...new Set(nodes.flatMap(({ properties = {} }) => Object.keys(properties)))];
}
