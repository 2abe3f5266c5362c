import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { nearMatches, usageError } from "@benchgate/task";

const KINDS = ["agent", "cli-agent", "adapter", "sandbox", "verifier", "check", "stage"];

/** A new plugin's files, by name: the example of its kind in the package at `root`, under the new name. */
export function pluginFiles(root: string, kind: string, name: string): Record<string, string> {
  if (!KINDS.includes(kind)) {
    const [near] = nearMatches(kind, KINDS);
    const hint = near ? `Did you mean ${near}?` : `There are: ${KINDS.join(", ")}.`;
    throw usageError("bad-argument", `There is no kind of plugin named ${JSON.stringify(kind)}. ${hint}`);
  }
  if (!/^[a-z\d][a-z\d._-]*$/i.test(name)) {
    const message = `${JSON.stringify(name)} is no name for a plugin. Use letters, digits, dots, hyphens and underscores, as in my-${kind}.`;
    throw usageError("bad-argument", message);
  }
  const folder = join(root, "examples/plugins", kind);
  const renamed = (file: string): string =>
    readFileSync(join(folder, file), "utf8").replaceAll(`my-${kind}`, name);
  return Object.fromEntries(readdirSync(folder).map((file) => [file, renamed(file)]));
}
