import { count, formatDuration, formatReward } from "../../words.js";
import type { Evidence, Status, Step, Tone, TrialRow } from "./page-data.js";
import { button, el, type Child } from "./dom.js";
import { badge, factList, folded, messageList } from "./parts.js";

const tones: Readonly<Record<Status, Tone>> = {
  full: "good",
  partial: "plain",
  zero: "plain",
  error: "warn",
  skipped: "plain",
};

export function rewardBadge({ status, reward }: Pick<TrialRow, "status" | "reward">): HTMLElement {
  return badge({ tone: tones[status], label: reward === null ? status : formatReward(reward) });
}

export function phaseBar([phase, start, ms]: TrialRow["phases"][number], whole: number): HTMLElement {
  const [from, to] = [start / (whole || 1), (start + ms) / (whole || 1)];
  return el(`i.phase.phase-${phase}`, {
    "--from": from,
    "--to": to,
    title: `${phase} ${formatDuration(ms)}`,
  });
}

/** Shows one of the trials in a panel, from which the others can be reached. */
export function openTrials(trials: readonly TrialRow[], first: number): void {
  const title = el("h2", { id: "trial-title" });
  const place = el("span.muted", { role: "status" });
  const body = el("div.panel");
  let index = first;
  const turn = (by: number): void => {
    const trial = trials[index + by];
    if (!trial) return;
    index += by;
    title.replaceChildren(trial.task, el("small", `${trial.agent} · attempt ${trial.attempt}`));
    place.textContent = `${index + 1} of ${trials.length}`;
    previous.ariaDisabled = String(index === 0);
    next.ariaDisabled = String(index === trials.length - 1);
    body.replaceChildren(trialBody(trial));
  };
  const previous = button("control", () => turn(-1), "Previous");
  const next = button("control", () => turn(1), "Next");
  const close = button("control", () => dialog.close(), { autofocus: true }, "Close");
  const header = el("header", title, ...(trials.length > 1 ? [place, previous, next] : []), close);
  const dialog = el("dialog", { "aria-labelledby": title.id, closedby: "any" }, header, body);
  dialog.addEventListener("close", () => dialog.remove());
  turn(0);
  document.body.append(dialog);
  dialog.showModal();
}

function trialBody(trial: TrialRow): HTMLElement {
  const { reward, status, tests, ms, tokens, cost, phases, evidence, name } = trial;
  const facts = Object.entries({
    reward: reward === null ? `none (${status})` : formatReward(reward),
    tests,
    time: formatDuration(ms),
    tokens,
    cost,
    folder: name,
  });
  const timeline = phases.map((span) =>
    el(
      "li",
      el("span", span[0]),
      el("div.lane", phaseBar(span, ms)),
      el("span.number", formatDuration(span[2])),
    ),
  );
  return el(
    "div",
    factList([...facts, ...trial.facts]),
    messageList(trial.messages),
    section("Steps", "names", trial.steps.map(taskStepItem)),
    section("Phases", "timeline", timeline),
    ...(evidence
      ? evidenceSections(evidence)
      : [
          el(
            "p.note",
            `Failed tests, logs and trajectory are left out of this report. See ${name}/ in the job.`,
          ),
        ]),
  );
}

function taskStepItem(step: TrialRow["steps"][number]): HTMLElement {
  const { name, facts, messages } = step;
  return el("li", rewardBadge(step), " ", name, " ", el("small", facts), messageList(messages));
}

function evidenceSections({ failedTests, logs, trajectories, omissions }: Evidence): Child[] {
  const items = (texts: string[]): HTMLElement[] => texts.map((text) => el("li", text));
  const logItems = logs.map(({ name, text }, index) => {
    const lines = count(text.trimEnd().split("\n").length, "line");
    return el(
      "li",
      folded([el("code", name), el("small", lines)], () => block(text), index === 0),
    );
  });
  return [
    section("Failed tests", "names", items(failedTests)),
    section("Logs", "logs", logItems),
    ...trajectories.map(({ title, steps }) => section(title, "steps", steps.map(stepItem))),
    section("Left out, but in the trial's folder", "names", items(omissions)),
  ];
}

function stepItem({ number, source, model, parts }: Step): HTMLElement {
  const drawn = parts.map(({ kind, title, text }) =>
    kind === "message"
      ? prose(text)
      : folded([kind === "call" ? el("code.name", title) : title], () => block(text), kind !== "reasoning"),
  );
  const who = el("p", el("strong", source), " ", model !== null && el("small", model));
  return el("li", el("span.key", number), el("div", who, ...drawn));
}

function section(title: string, kind: string, items: readonly HTMLElement[]): Child {
  return (
    items.length > 0 && el("section", { "aria-label": title }, el("h3", title), el(`ul.${kind}`, ...items))
  );
}

function block(text: string): HTMLElement {
  return el("pre", { tabindex: 0 }, text);
}

/** A message, with its fenced code set apart. */
function prose(text: string): HTMLElement {
  const pieces = text.split(/^```\w*\n([^]*?)^```$/m);
  return el("div", ...pieces.map((piece, index) => (index % 2 ? block(piece) : el("p.prose", piece.trim()))));
}
