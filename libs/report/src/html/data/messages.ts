import { describeFinding, type Failure, type Finding } from "@benchgate/task";
import { clip } from "../../markdown/escape.js";
import { printable } from "../../printable.js";
import type { Message, Tone } from "../page/page-data.js";

const MESSAGE_LENGTH = 4000;

/** Users' text, cut to a length and without control characters. */
export function shown(text: string, length = MESSAGE_LENGTH): string {
  return printable(clip(text, length));
}

export function message(tone: Tone, label: string, text: string, name?: string): Message {
  return { tone, label, name, text: shown(text) };
}

export function failureMessages(failure: Failure | null): Message[] {
  return failure ? [message("bad", `${failure.owner} error`, failure.message, failure.kind)] : [];
}

export function findingMessage(finding: Finding): Message {
  const { severity, rule } = finding;
  return message(severity === "error" ? "bad" : "warn", severity, describeFinding(finding), rule);
}

/** JSON with no `<`, so that nothing in it can end its element or start a comment. */
export function embed(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}
