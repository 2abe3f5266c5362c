import { codeOf, isBenchgateError } from "../errors.js";
import type { Finding, Severity } from "../results/finding.js";
import type { KeyPath } from "../values/keys.js";

/** The rules that reading a task applies. docs/reference/rules.md explains each. */
export const FORMAT_RULES = {
  "file-missing": "error",
  "file-not-regular": "error",
  "file-too-large": "error",
  "file-unreadable": "error",
  "file-encoding": "error",
  "link-outside": "error",
  "link-loop": "error",
  "toml-syntax": "error",
  "invalid-value": "error",
  "dockerignore-invalid": "error",
  "compose-invalid": "error",
  unsupported: "error",
  "unknown-key": "warning",
  "misplaced-key": "warning",
  "verifier-unknown": "warning",
  "no-effect": "warning",
  "harbor-differs": "warning",
  "instruction-empty": "warning",
  "solution-missing": "warning",
  "link-not-uploaded": "warning",
} as const satisfies Record<string, Severity>;

export type Rule = keyof typeof FORMAT_RULES;

/** Makes a finding at a key's line. The message follows the key's name. */
export type Report = (rule: Rule, path: KeyPath, message: string) => void;

const MAX_PER_RULE = 50;

function isRule(name: string): name is Rule {
  return Object.hasOwn(FORMAT_RULES, name);
}

export class Findings {
  private readonly kept = new Map<string, Finding>();
  private readonly counts = new Map<Rule, number>();

  /** A finding that was already made is not repeated. */
  add(rule: Rule, message: string, file: string, line?: number): void {
    const key = JSON.stringify([rule, file, line, message]);
    if (this.kept.has(key)) return;
    const count = (this.counts.get(rule) ?? 0) + 1;
    this.counts.set(rule, count);
    if (count > MAX_PER_RULE) return;
    this.kept.set(key, { rule, severity: FORMAT_RULES[rule], message, file, ...(line ? { line } : {}) });
  }

  /** A finding that was made elsewhere, under one of these rules. */
  take({ rule, message, file = "", line }: Finding): void {
    if (!isRule(rule)) throw new Error(`${rule} is no rule of the format.`);
    this.add(rule, message, file, line);
  }

  /** Resolves to undefined, with a finding, if the work fails by the task's fault. */
  async attempt<T>(file: string, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (isBenchgateError(error) && isRule(error.kind)) this.add(error.kind, error.message, file);
      else if (codeOf(error) !== "EACCES") throw error;
      else this.add("file-unreadable", `${file} cannot be read. Run chmod -R u+rX on the task.`, file);
      return undefined;
    }
  }

  list(): Finding[] {
    const leftOut = [...this.counts]
      .filter(([, count]) => count > MAX_PER_RULE)
      .map(([rule, count]) => ({
        rule,
        severity: FORMAT_RULES[rule],
        message: `${count - MAX_PER_RULE} more like these are not shown.`,
      }));
    const sorted = [...this.kept.values()].sort(
      (a, b) => (a.file ?? "").localeCompare(b.file ?? "", "en") || (a.line ?? 0) - (b.line ?? 0),
    );
    return [...sorted, ...leftOut];
  }
}
