import { count, fields, isFields, parseJson, text, type Fields } from "@benchgate/registry";
import type { Stop } from "../cli/cli.js";
import { contentText } from "../cli/content.js";
import type { Steps } from "../cli/steps.js";

/** The failures of a turn that the agent brought on itself. */
const OWN_FAULT = /context window|max_output_tokens|content_filter|invalid_prompt|usage polic/i;

/** Reads a line of `codex exec --json`. */
export function readEvent(event: Fields, steps: Steps): Stop | null {
  if (isFields(event.item)) readItem(event.item, event.type === "item.completed", steps);
  if (event.type === "error") steps.note(text(event.message));
  if (event.type !== "turn.failed") return null;
  const reason = text(fields(event.error).message);
  return { reason, blamesModel: !OWN_FAULT.test(reason) };
}

function readItem(item: Fields, completed: boolean, steps: Steps): void {
  if (item.type === "error") steps.note(text(item.message));
  else if (item.type !== "agent_message" && item.type !== "reasoning") readToolUse(item, completed, steps);
  else if (completed) steps[item.type === "reasoning" ? "think" : "say"]({}, text(item.text));
}

/** The fields that do not tell the outcome are the input. */
function readToolUse(item: Fields, completed: boolean, steps: Steps): void {
  const { id, type, status, aggregated_output, exit_code, result, error, ...input } = item;
  steps.call({}, text(id), text(type), input);
  if (!completed) return;
  const output =
    text(aggregated_output) || contentText(fields(result).content) || text(fields(error).message);
  const failure = typeof exit_code === "number" && exit_code !== 0 ? `\n[exit code ${exit_code}]` : "";
  steps.result(text(id), output + failure || text(status));
}

/** Adds the steps of a subagent's rollout file. One that was forked begins with its parent's history. */
export async function readSession(records: AsyncIterable<Fields>, steps: Steps): Promise<void> {
  let subagent = "";
  let firstOwn = 0;
  for await (const { type, payload, timestamp, ordinal } of records) {
    const item = fields(payload);
    if (!subagent) {
      if (type !== "session_meta" || !fields(item.source).subagent) return;
      subagent = text(item.id);
      firstOwn = count(item.subagent_history_start_ordinal);
    }
    if (type !== "response_item" || count(ordinal) < firstOwn) continue;
    const reply = { subagent, timestamp: text(timestamp) };
    const id = `${subagent}/${text(item.call_id)}`;
    if (item.role === "assistant") steps.say(reply, contentText(item.content));
    else if (item.type === "reasoning") steps.think(reply, contentText(item.summary));
    else if (item.type === "function_call")
      steps.call(reply, id, text(item.name), fields(parseJson(text(item.arguments))));
    else if (item.type === "custom_tool_call") steps.call(reply, id, text(item.name), { input: item.input });
    else if (item.output !== undefined) steps.result(id, contentText(item.output));
  }
}
