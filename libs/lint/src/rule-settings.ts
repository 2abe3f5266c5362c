import type { Config } from "@benchgate/config";
import type { Registry } from "@benchgate/registry";
import { FORMAT_RULES, nearMatches, usageError, type Finding, type Task, type Waived } from "@benchgate/task";

/** Applies the repository's severities, then the task's waivers. A task cannot waive an error. */
export function applyRules(
  found: readonly Finding[],
  task: Task | null,
  { rules }: Config,
): { findings: Finding[]; waived: Waived[] } {
  const own = <T>(table: Readonly<Record<string, T>>, key: string): T | undefined =>
    Object.hasOwn(table, key) ? table[key] : undefined;
  const findings: Finding[] = [];
  const waived: Waived[] = [];
  for (const finding of found) {
    const severity = own(rules, finding.rule) ?? finding.severity;
    if (severity === "off") continue;
    const reason = own(task?.waivers ?? {}, finding.rule);
    if (reason === undefined) findings.push({ ...finding, severity });
    else if (severity === "warning") waived.push({ ...finding, severity, reason });
    else findings.push({ ...finding, severity, message: `${finding.message} A task cannot waive an error.` });
  }
  return { findings, waived };
}

/** A misspelt rule would leave its severity as it was, without a word. */
export function requireKnownRules({ rules }: Config, registry: Registry): void {
  const [problem] = unknownRules(Object.keys(rules), registry);
  if (problem !== undefined) throw usageError("bad-config", `rules.${problem}`);
}

export function idleWaivers(task: Task | null, registry: Registry): Finding[] {
  return unknownRules(Object.keys(task?.waivers ?? {}), registry).map((problem) => ({
    rule: "no-effect",
    severity: "warning",
    message: `The waiver ${problem}`,
    file: "task.toml",
  }));
}

function unknownRules(names: readonly string[], registry: Registry): string[] {
  const known = [
    ...registry.list("checks").map(({ name }) => name),
    ...Object.keys(FORMAT_RULES),
    ...registry.list("stages").flatMap(({ name }) => registry.rulesOf(name)),
  ];
  return names
    .filter((name) => !known.includes(name))
    .map((name) => {
      const [near] = nearMatches(name, known);
      return `${name} names no rule of check or audit. ${near ? `Did you mean ${near}?` : "See docs/reference/rules.md."}`;
    });
}
