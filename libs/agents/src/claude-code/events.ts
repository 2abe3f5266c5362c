import {
  asArray,
  asCount,
  asObject,
  asString,
  contentText,
  type CliStop,
  type JsonObject,
  type ModelReply,
  type TrajectoryWriter,
} from "@benchgate/kit";

/** Reads a line of `--output-format=stream-json`. */
export function readEvent(event: JsonObject, trajectory: TrajectoryWriter): CliStop | null {
  const message = asObject(event.message);
  const blocks = asArray(message.content).map(asObject);
  if (event.type === "assistant" && message.model === "<synthetic>") {
    // A refusal is the model's reply, though the CLI shows only its own words for it.
    if (message.stop_reason === "refusal") trajectory.replied = true;
    trajectory.note(contentText(blocks));
  } else if (event.type === "assistant") {
    for (const block of blocks) readBlock(replyOf(event, message), block, trajectory);
  } else if (event.type === "user") {
    for (const block of blocks) trajectory.result(asString(block.tool_use_id), contentText(block.content));
  }
  return event.type === "result" && event.is_error === true ? stopOf(event) : null;
}

/** The count of output tokens is left out: the stream gives it as it was when the reply began. */
function replyOf(event: JsonObject, message: JsonObject): ModelReply {
  const usage = asObject(message.usage);
  const cached = asCount(usage.cache_read_input_tokens);
  const prompt = asCount(usage.input_tokens) + asCount(usage.cache_creation_input_tokens) + cached;
  return {
    id: asString(message.id),
    subagent: asString(event.parent_tool_use_id),
    model: asString(message.model),
    metrics: { prompt_tokens: prompt, cached_tokens: cached },
  };
}

function readBlock(reply: ModelReply, block: JsonObject, trajectory: TrajectoryWriter): void {
  if (block.type === "tool_use")
    trajectory.call(reply, asString(block.id), asString(block.name), asObject(block.input));
  else if (block.type === "thinking") trajectory.think(reply, asString(block.thinking));
  else trajectory.say(reply, asString(block.text));
}

function stopOf({ result, errors, subtype, terminal_reason, stop_reason }: JsonObject): CliStop {
  return {
    reason: asString(result) || contentText(errors) || asString(subtype),
    blamesModel: terminal_reason === "api_error" && stop_reason !== "refusal",
  };
}
