import type { Check, Problem } from "@benchgate/registry";
import { maskSecrets, type Severity } from "@benchgate/task";

const MAX_PER_RULE = 50;

const withoutSecrets = (text: string): string => maskSecrets(text, "", () => "…");

/** A check whose findings are capped in number, without repeats, and with secrets masked. */
export function checkOf(severity: Severity, run: Check["run"]): Check {
  return {
    severity,
    async run(reading, context) {
      const found = await run(reading, context);
      const distinct = [...new Map(found.map((each) => [JSON.stringify(each), each])).values()];
      const shown = distinct
        .slice(0, MAX_PER_RULE)
        .map((each) => ({ ...each, message: withoutSecrets(each.message) }));
      const more = distinct.length - shown.length;
      return more > 0 ? [...shown, { message: `${more} more like these are not shown.` }] : shown;
    },
  };
}

/** A problem from an analysis that serves several rules. */
export interface Classified<Kind> {
  kind: Kind;
  problem: Problem;
}

export function ofKind<Kind>(found: readonly Classified<Kind>[], kind: Kind): Problem[] {
  return found.filter((each) => each.kind === kind).map(({ problem }) => problem);
}

/** A word of the task's, short enough for a message. */
export function brief(word: string): string {
  const safe = withoutSecrets(word);
  return safe.length > 100 ? `${safe.slice(0, 99)}…` : safe;
}

/** The first few words of a list. */
export function listed(words: readonly string[]): string {
  const more = words.length - 5;
  return words.slice(0, 5).map(brief).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
