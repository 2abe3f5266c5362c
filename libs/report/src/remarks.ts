import {
  describeFinding,
  type Audit,
  type Failure,
  type Finding,
  type GatedTask,
  type GateOutput,
  type Trial,
  type Waived,
} from "@benchgate/task";
import { agentLabel } from "./words.js";

const MOST_FAILED_TESTS = 10;

/** One thing to say about a task or a trial, in any view. The label is a severity or an agent. */
export interface Remark {
  label: string;
  text: string;
}

export function findingRemark(finding: Finding): Remark {
  return { label: finding.severity, text: `[${finding.rule}] ${describeFinding(finding)}` };
}

export function waivedRemark(waived: Waived): Remark {
  return { label: "waived", text: `${findingRemark(waived).text} Reason: ${waived.reason}` };
}

/** What an audit showed that is no finding. */
export function auditRemarks({ probes, mutants, separateVerifier }: Audit): Remark[] {
  const texts = [
    mutants.notApplicable === null
      ? `The tests caught ${mutants.killed} of ${mutants.total} mutants.`
      : `Mutants do not apply. ${mutants.notApplicable}`,
  ];
  const namesOf = (some: Audit["probes"]): string =>
    some.map(({ name }) => name.replace(/^probe-/, "")).join(", ");
  for (const [outcome, words] of Object.entries({
    blocked: "The harness blocks",
    failed: "The task resists",
  })) {
    const names = namesOf(probes.filter((probe) => probe.outcome === outcome));
    if (names) texts.push(`${words}: ${names}.`);
  }
  if (separateVerifier) {
    const { artifacts, oracleReward } = separateVerifier;
    const stopped = probes.filter(
      ({ reward, separateReward }) => separateReward !== null && separateReward < (reward ?? 0),
    );
    const stops = stopped.length > 0 ? ` It stops: ${namesOf(stopped)}.` : "";
    texts.push(
      `With a separate verifier and artifacts = ${JSON.stringify(artifacts)}, the oracle scores ${oracleReward ?? "an error"}.${stops}`,
    );
  }
  return texts.map((text) => ({ label: "audit", text }));
}

export function failureRemark({ kind, message }: Failure): Remark {
  return { label: "error", text: `[${kind}] ${message}` };
}

/** How the agent ended, if badly. For the oracle and a ready submission, whose failures are the user's to mend, also what failed. */
export function trialRemarks(trial: Trial): Remark[] {
  const texts = trial.marks.map((mark) => mark.message);
  if (trial.agent === "oracle" || trial.agent === "submission") {
    const more = trial.failedTests.length - MOST_FAILED_TESTS;
    texts.push(...trial.failedTests.slice(0, MOST_FAILED_TESTS).map((name) => `Failed: ${name}`));
    if (more > 0) texts.push(`Failed: ${more} more`);
    if (trial.logTail) texts.push(`The tests' output ends:\n${trial.logTail}`);
  }
  return texts.map((text) => ({ label: agentLabel(trial), text }));
}

/** An error that ended the whole gate is not repeated for each task. */
export function taskRemarks(
  { findings, waived, audit, error, trials }: GatedTask,
  gate: GateOutput,
): Remark[] {
  const own = error && error.message !== gate.error?.message ? [failureRemark(error)] : [];
  // Why a paid agent was skipped is a notice of the gate's.
  const told = trials.filter(({ agent, status }) => status !== "skipped" || agent === "oracle");
  return [
    ...findings.map(findingRemark),
    ...waived.map(waivedRemark),
    ...own,
    ...told.flatMap(trialRemarks),
    ...(audit ? auditRemarks(audit) : []),
  ];
}
