import { isAbsolute, posix } from "node:path";
import { pathToFileURL } from "node:url";
import type { CheckOutput, Finding } from "@benchgate/task";

type Located = Finding & { taskPath: string; reason?: string };

function uriOf({ taskPath, file = "task.toml" }: Located): string {
  const path = posix.join(taskPath, file);
  if (isAbsolute(path)) return pathToFileURL(path).href;
  // The round trip mends half a surrogate pair, which cannot be encoded.
  return Buffer.from(path).toString().split("/").map(encodeURIComponent).join("/");
}

/** In SARIF, `[a](b)` is a link and `{0}` a placeholder. */
function plain(text: string): string {
  return text.replaceAll("](", "] (").replace(/\{\d+\}/g, "{$&}");
}

function resultOf(finding: Located, ruleIndex: number): object {
  const { rule, severity, message, line = 1, reason } = finding;
  const physicalLocation = { artifactLocation: { uri: uriOf(finding) }, region: { startLine: line } };
  return {
    ruleId: rule,
    ruleIndex,
    level: severity,
    message: { text: plain(message) },
    locations: [{ physicalLocation }],
    ...(reason !== undefined && { suppressions: [{ kind: "inSource", justification: reason }] }),
  };
}

/** SARIF 2.1.0. Code scanning needs a place for every result, so a finding without one is put on task.toml. */
export function checkToSarif(
  { tasks }: CheckOutput,
  rules: readonly { name: string; description: string }[],
): object {
  const findings = tasks.flatMap(({ path, findings, waived }) =>
    [...findings, ...waived].map((finding): Located => ({ ...finding, taskPath: path })),
  );
  const descriptions = new Map(rules.map(({ name, description }) => [name, description]));
  const ids = [...new Set([...descriptions.keys(), ...findings.map(({ rule }) => rule)])];
  const described = ids.map((id) => {
    const text = descriptions.get(id) || id;
    const help = { text: `Each finding gives its fix. benchgate's docs/reference/rules.md explains ${id}.` };
    return { id, shortDescription: { text }, fullDescription: { text }, help };
  });
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "benchgate", rules: described } },
        results: findings.map((finding) => resultOf(finding, ids.indexOf(finding.rule))),
      },
    ],
  };
}
