/** Where a value is in `task.toml`, as in `["verifier", "collect", 0, "command"]`. */
export type KeyPath = readonly (string | number)[];

/** As in `verifier.collect[0].command`. */
export function keyName(path: KeyPath): string {
  const parts = path.map((part) => {
    if (typeof part === "number") return `[${part}]`;
    return `.${/^[\w-]{1,60}$/.test(part) ? part : quote(part)}`;
  });
  return parts.join("").slice(1);
}

/** A value, short and on one line, for a message. */
export function quote(value: unknown): string {
  const text = typeof value === "number" ? String(value) : JSON.stringify(value);
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
