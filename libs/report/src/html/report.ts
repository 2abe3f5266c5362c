import { count } from "../words.js";
import { compareJobs } from "./data/compare.js";
import { EVIDENCE_MIB, gatherEvidence } from "./data/evidence.js";
import { headingOf } from "./data/heading.js";
import { judgedTasks } from "./data/judged.js";
import { message } from "./data/messages.js";
import { parityRows } from "./data/parity.js";
import { agentRows, heatRows, trialRow } from "./data/trials.js";
import { toDocument } from "./document.js";
import type { PageData } from "./page/page-data.js";
import type { ReadTrialFiles, Results } from "@benchgate/task";

/** The report, and what it warns its reader of. `other` is a job to compare with. */
export async function toHtml(
  results: Results,
  readFiles: ReadTrialFiles,
  other: Results | null,
): Promise<{ html: string; notices: string[] }> {
  const { trials } = results;
  const evidence = await gatherEvidence(trials, readFiles);
  const without = trials.length - evidence.size;
  const notices = [
    results.unfinished,
    other?.unfinished && `Compared with ${other.name}. ${other.unfinished}`,
    without > 0 &&
      `The failed tests, logs and trajectories of ${count(without, "trial")} are left out, to keep them under ${EVIDENCE_MIB} MiB. Failures were taken first. The job folder has everything.`,
  ].filter((notice) => typeof notice === "string");

  const heading = headingOf(results);
  const judged = judgedTasks(results);
  const heat = trials.length > 0 ? heatRows(trials, judged) : [];
  const data: PageData = {
    ...heading,
    messages: [...heading.messages, ...notices.map((text) => message("warn", "incomplete", text))],
    scale: heat
      .flatMap(({ cells }) => cells.flatMap(({ mean }) => mean ?? []))
      .reduce<[number, number]>(([low, high], mean) => [Math.min(low, mean), Math.max(high, mean)], [0, 1]),
    agents: agentRows(trials),
    heat,
    trials: trials.map((trial) => trialRow(trial, evidence.get(trial) ?? null)),
    judged,
    parity: results.kind === "parity" ? parityRows(results.output) : null,
    comparison: other && compareJobs(results, other),
  };
  return { html: await toDocument(data), notices };
}
