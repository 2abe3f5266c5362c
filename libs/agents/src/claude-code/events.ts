import { count, fields, list, text, type Fields } from "@benchgate/registry";
import type { Stop } from "../cli/cli.js";
import { contentText } from "../cli/content.js";
import type { Reply, Steps } from "../cli/steps.js";

/** Reads a line of `--output-format=stream-json`. */
export function readEvent(event: Fields, steps: Steps): Stop | null {
  const message = fields(event.message);
  const blocks = list(message.content).map(fields);
  if (event.type === "assistant" && message.model === "<synthetic>") {
    // A refusal is the model's reply, though the CLI shows only its own words for it.
    if (message.stop_reason === "refusal") steps.replied = true;
    steps.note(contentText(blocks));
  } else if (event.type === "assistant") {
    for (const block of blocks) readBlock(replyOf(event, message), block, steps);
  } else if (event.type === "user") {
    for (const block of blocks) steps.result(text(block.tool_use_id), contentText(block.content));
  }
  return event.type === "result" && event.is_error === true ? stopOf(event) : null;
}

/** The count of output tokens is left out: the stream gives it as it was when the reply began. */
function replyOf(event: Fields, message: Fields): Reply {
  const usage = fields(message.usage);
  const cached = count(usage.cache_read_input_tokens);
  const prompt = count(usage.input_tokens) + count(usage.cache_creation_input_tokens) + cached;
  return {
    id: text(message.id),
    subagent: text(event.parent_tool_use_id),
    model: text(message.model),
    metrics: { prompt_tokens: prompt, cached_tokens: cached },
  };
}

function readBlock(reply: Reply, block: Fields, steps: Steps): void {
  if (block.type === "tool_use") steps.call(reply, text(block.id), text(block.name), fields(block.input));
  else if (block.type === "thinking") steps.think(reply, text(block.thinking));
  else steps.say(reply, text(block.text));
}

function stopOf({ result, errors, subtype, terminal_reason, stop_reason }: Fields): Stop {
  return {
    reason: text(result) || contentText(errors) || text(subtype),
    blamesModel: terminal_reason === "api_error" && stop_reason !== "refusal",
  };
}
