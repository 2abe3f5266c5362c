import {
  asCount,
  asObject,
  asString,
  contentText,
  isObject,
  tryParseJson,
  type CliStop,
  type JsonObject,
  type TrajectoryWriter,
} from "@benchgate/kit";

/** The failures of a turn that the agent brought on itself. */
const OWN_FAULT = /context window|max_output_tokens|content_filter|invalid_prompt|usage polic/i;

/** Reads a line of `codex exec --json`. */
export function readEvent(event: JsonObject, trajectory: TrajectoryWriter): CliStop | null {
  if (isObject(event.item)) readItem(event.item, event.type === "item.completed", trajectory);
  if (event.type === "error") trajectory.note(asString(event.message));
  if (event.type !== "turn.failed") return null;
  const reason = asString(asObject(event.error).message);
  return { reason, blamesModel: !OWN_FAULT.test(reason) };
}

function readItem(item: JsonObject, completed: boolean, trajectory: TrajectoryWriter): void {
  if (item.type === "error") trajectory.note(asString(item.message));
  else if (item.type !== "agent_message" && item.type !== "reasoning")
    readToolUse(item, completed, trajectory);
  else if (completed) trajectory[item.type === "reasoning" ? "think" : "say"]({}, asString(item.text));
}

/** The fields that do not tell the outcome are the input. */
function readToolUse(item: JsonObject, completed: boolean, trajectory: TrajectoryWriter): void {
  const { id, type, status, aggregated_output, exit_code, result, error, ...input } = item;
  trajectory.call({}, asString(id), asString(type), input);
  if (!completed) return;
  const output =
    asString(aggregated_output) || contentText(asObject(result).content) || asString(asObject(error).message);
  const failure = typeof exit_code === "number" && exit_code !== 0 ? `\n[exit code ${exit_code}]` : "";
  trajectory.result(asString(id), output + failure || asString(status));
}

/** Adds the steps of a subagent's rollout file. One that was forked begins with its parent's history. */
export async function readSession(
  records: AsyncIterable<JsonObject>,
  trajectory: TrajectoryWriter,
): Promise<void> {
  let subagent = "";
  let firstOwn = 0;
  for await (const { type, payload, timestamp, ordinal } of records) {
    const item = asObject(payload);
    if (!subagent) {
      if (type !== "session_meta" || !asObject(item.source).subagent) return;
      subagent = asString(item.id);
      firstOwn = asCount(item.subagent_history_start_ordinal);
    }
    if (type !== "response_item" || asCount(ordinal) < firstOwn) continue;
    const reply = { subagent, timestamp: asString(timestamp) };
    const id = `${subagent}/${asString(item.call_id)}`;
    if (item.role === "assistant") trajectory.say(reply, contentText(item.content));
    else if (item.type === "reasoning") trajectory.think(reply, contentText(item.summary));
    else if (item.type === "function_call")
      trajectory.call(reply, id, asString(item.name), asObject(tryParseJson(asString(item.arguments))));
    else if (item.type === "custom_tool_call")
      trajectory.call(reply, id, asString(item.name), { input: item.input });
    else if (item.output !== undefined) trajectory.result(id, contentText(item.output));
  }
}
