import type { TrajectoryStep } from "@benchgate/task";
import type { JsonObject } from "../json/values.js";

const LONGEST_TEXT = 64 * 1024;
/** What a piece of a step is taken to weigh beside its text. */
const OVERHEAD = 128;

/** The model's reply that a piece belongs to. */
export interface ModelReply extends Pick<TrajectoryStep, "metrics"> {
  /** Where the CLI gives none, a reply ends with the first result of one of its calls. */
  id?: string;
  /** The id of the subagent that got the reply, if not the main agent. */
  subagent?: string;
  model?: string;
  timestamp?: string;
}

/** Puts the pieces that a CLI reports together, as one step of the trajectory for each reply of the model. */
export class TrajectoryWriter {
  /** Whether the model has replied. Set it for a reply that the CLI does not show. */
  replied = false;
  /** Whether the model has called a tool. */
  acted = false;
  /** By subagent. */
  readonly #latest = new Map<string | undefined, { id: string | undefined; step: TrajectoryStep }>();
  readonly #callers = new Map<string, TrajectoryStep>();
  readonly #record: (step: TrajectoryStep) => void;
  /** How many more characters the trajectory takes. */
  #room: number;

  /** `record` is the `AgentContext`'s. Past `maxCharacters`, the trajectory is cut. */
  constructor(record: (step: TrajectoryStep) => void, maxCharacters = 32 * 1024 ** 2) {
    this.#record = record;
    this.#room = maxCharacters;
  }

  /** Adds to the reply's text. */
  say(reply: ModelReply, text: string): void {
    const step = this.#stepOf(reply);
    if (step) step.message += this.#fit(text);
  }

  /** Adds to the reply's reasoning. */
  think(reply: ModelReply, text: string): void {
    const step = this.#stepOf(reply);
    if (step && text) step.reasoning_content = (step.reasoning_content ?? "") + this.#fit(text);
  }

  /** Adds a call of a tool. One that is known already is left as it is. */
  call(reply: ModelReply, id: string, name: string, input: JsonObject): void {
    this.acted = true;
    const step = this.#callers.has(id) ? null : this.#stepOf(reply);
    if (!step) return;
    const whole = JSON.stringify(input);
    const fitted = this.#fit(whole);
    this.#room -= id.length + name.length;
    const call = {
      tool_call_id: id,
      function_name: name,
      arguments: fitted === whole ? input : { cut: fitted },
    };
    (step.tool_calls ??= []).push(call);
    this.#callers.set(id, step);
  }

  /** Sets the result of the call with this id. */
  result(id: string, content: string): void {
    const step = this.#callers.get(id);
    if (!step || this.#room <= 0) return;
    const others = step.observation?.results.filter((result) => result.source_call_id !== id) ?? [];
    step.observation = { results: [...others, { source_call_id: id, content: this.#fit(content) }] };
  }

  /** Something that the CLI, not the model, has to say. */
  note(text: string): void {
    if (this.#room > 0) this.#record({ source: "system", message: this.#fit(text) });
  }

  #stepOf({ id, subagent, model, timestamp = "", metrics }: ModelReply): TrajectoryStep | null {
    this.replied = true;
    if (this.#room <= 0) return null;
    const latest = this.#latest.get(subagent);
    if (latest && latest.id === id && (id !== undefined || !latest.step.observation)) return latest.step;
    const time = new Date(timestamp);
    const step: TrajectoryStep = {
      source: "agent",
      message: "",
      ...(!Number.isNaN(time.getTime()) && { timestamp: time.toISOString() }),
      ...(model && { model_name: model }),
      ...(metrics && { metrics }),
      ...(subagent && { extra: { subagent } }),
    };
    this.#room -= JSON.stringify(step).length + (id?.length ?? 0);
    this.#latest.set(subagent, { id, step });
    this.#record(step);
    return step;
  }

  #fit(text: string): string {
    const fitted = text.length > LONGEST_TEXT ? cut(text) : text;
    this.#room -= fitted.length + OVERHEAD;
    if (this.#room <= 0)
      this.#record({ source: "system", message: "The rest of the trajectory was cut for size." });
    return fitted;
  }
}

/** The copy mends a character that was split, and lets go of the long text, which a slice would keep alive. */
function cut(text: string): string {
  const half = LONGEST_TEXT / 2;
  const gap = `\n[${text.length - LONGEST_TEXT} characters were cut.]\n`;
  return Buffer.from(text.slice(0, half) + gap + text.slice(-half)).toString();
}
