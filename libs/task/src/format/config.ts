import type { z } from "zod";
import { isSecret, maskSecretsIn } from "../secrets/index.js";
import { keyName, quote, type KeyPath } from "../values/keys.js";
import { valueAt } from "../values/respell.js";
import type { Findings, Report } from "../findings/rules.js";
import { configSchema, type Config } from "./schema.js";
import { tidy } from "./tidy.js";
import { readToml } from "./toml.js";
import { reportUnsupportedKeys } from "./unsupported.js";

const TYPES: Readonly<Record<string, string>> = {
  string: "text in quotes",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a table",
  record: "a table",
};

/** Reads the text of `task.toml`. Null if a finding says why it cannot be read. */
export function readConfig(text: string, findings: Findings): Config | null {
  const toml = readToml(text, findings);
  if (!toml) return null;
  const report: Report = (rule, path, message) =>
    findings.add(rule, `${keyName(path)} ${message}`, "task.toml", toml.places.lineOf(path));
  const result = configSchema.safeParse(tidy(toml.data, toml.places, report), { error: explain });
  for (const issue of result.error?.issues ?? []) {
    const path = issue.path as KeyPath;
    report("invalid-value", path, `${issue.message}.${whatIsThere(toml.data, path)}`);
  }
  if (!result.success) return null;
  reportUnsupportedKeys(result.data, report);
  reportHeaderSecrets(result.data, report);
  const { allow_internet, allowed_hosts, network_mode } = result.data.environment;
  if (allow_internet === false && allowed_hosts && !network_mode) {
    const message = 'is passed over by Harbor beside allowed_hosts. Write network_mode = "no-network".';
    report("harbor-differs", ["environment", "allow_internet"], message);
  }
  return result.data;
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_value") return `must be one of ${issue.values.map(quote).join(", ")}`;
  if (issue.code === "invalid_key") return "is not a valid name";
  if (issue.code !== "invalid_type") return undefined;
  return issue.input === undefined
    ? "is missing. Add it"
    : `must be ${TYPES[issue.expected] ?? issue.expected}`;
}

function whatIsThere(data: unknown, path: KeyPath): string {
  // Variables and headers may hold secrets, and findings are posted in public.
  if (path.includes("env") || path.includes("headers")) return "";
  const value = valueAt(data, path.map(String));
  return value === undefined ? "" : ` It is ${quote(maskSecretsIn(value))}.`;
}

/** The names that Harbor takes for a credential's, which differ from ours. It refuses a task that spells one out. */
const HARBOR_SENSITIVE = /key|secret|token(?!s)|password|credential|auth|^(set-)?cookie$/i;

function harborRefuses(header: string): boolean {
  const rest = header.replace(
    /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g,
    (whole, name: string, fallback?: string) =>
      fallback && (fallback.includes("${") || HARBOR_SENSITIVE.test(name)) ? whole : " ",
  );
  return rest.includes("${");
}

function reportHeaderSecrets({ environment }: Config, report: Report): void {
  for (const [index, { headers }] of environment.mcp_servers.entries()) {
    for (const [name, value] of Object.entries(headers)) {
      const path = ["environment", "mcp_servers", index, "headers", name];
      if (harborRefuses(value)) {
        const fix = "Close each ${NAME}, and give no default to one that holds a credential.";
        report("harbor-differs", path, `has a template that Harbor refuses. ${fix}`);
      }
      const literal = value.replace(/^\s*[a-z]+\s+(?=\$)/i, "").replace(/\$\{\w+(:-)?\}|[\s:-]/g, "");
      if (!HARBOR_SENSITIVE.test(name) || literal === "") continue;
      if (isSecret(name, value))
        report("invalid-value", path, 'must take its credential from a variable, as in "Bearer ${TOKEN}".');
      else report("harbor-differs", path, "is a credential to Harbor, which takes one only as ${NAME}.");
    }
  }
}
