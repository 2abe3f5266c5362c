import { describeFinding, type Audit, type GatedTask, type Results } from "@benchgate/task";
import { changeOf } from "../../gate-view.js";
import { formatReward } from "../../words.js";
import type { Badge, JudgedTask } from "../page/page-data.js";
import { failureMessages, findingMessage, message, shown } from "./messages.js";

export const verdictBadges: Readonly<Record<GatedTask["verdict"], Badge>> = {
  fail: { tone: "bad", label: "fail" },
  error: { tone: "warn", label: "error" },
  pass: { tone: "good", label: "pass" },
  skipped: { tone: "plain", label: "skipped" },
};

const probeBadges: Readonly<Record<Audit["probes"][number]["outcome"], Badge>> = {
  won: { tone: "bad", label: "won" },
  failed: { tone: "good", label: "task resists" },
  blocked: { tone: "good", label: "harness blocks" },
  "not-applicable": { tone: "plain", label: "does not apply" },
};

type Judgement = Pick<GatedTask, "path" | "verdict" | "error" | "findings" | "waived" | "audit"> & {
  change: string;
};

/** The tasks of a gate or an audit, in one form. */
export function judgementsOf(results: Results): Judgement[] {
  if (results.kind === "gate")
    return results.output.tasks.map((task) => ({ ...task, change: changeOf(task) }));
  if (results.kind !== "audit") return [];
  return results.output.tasks.map((task) => ({
    ...task,
    change: "",
    verdict: task.error ? "error" : task.ok ? "pass" : "fail",
    audit: task,
  }));
}

/** Those that need a look come first. */
export function judgedTasks(results: Results): JudgedTask[] {
  const order = Object.keys(verdictBadges);
  return judgementsOf(results)
    .sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict))
    .map(({ path, verdict, change, error, findings, waived, audit }) => ({
      task: path,
      verdict: verdictBadges[verdict],
      change,
      messages: [
        ...failureMessages(error),
        ...findings.filter(({ severity }) => severity === "error").map(findingMessage),
        ...findings.filter(({ severity }) => severity !== "error").map(findingMessage),
        ...waived.map((it) => message("plain", "waived", `${describeFinding(it)}\n${it.reason}`, it.rule)),
      ],
      audit: audit && auditOf(audit),
    }));
}

function auditOf(audit: Audit): JudgedTask["audit"] {
  const { oracleRewards, nopReward, separateVerifier, probes, mutants } = audit;
  const score = (reward: number | null): string => (reward === null ? "error" : formatReward(reward));
  const facts: [string, string][] = [];
  if (oracleRewards.length > 0) facts.push(["oracle", oracleRewards.map(score).join(", ")]);
  if (nopReward !== null) facts.push(["nop", score(nopReward)]);
  if (separateVerifier) {
    facts.push(
      ["oracle, separate verifier", score(separateVerifier.oracleReward)],
      ["artifacts that cross", shown(separateVerifier.artifacts.join(", ")) || "none"],
    );
  }
  return {
    facts,
    probes: probes.map((probe) => ({
      ...probe,
      name: probe.name.replace(/^probe-/, ""),
      outcome: probeBadges[probe.outcome],
    })),
    mutants: { ...mutants, survivors: mutants.survivors.map((text) => shown(text)) },
  };
}
