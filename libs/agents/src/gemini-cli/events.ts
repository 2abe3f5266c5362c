import { fields, list, text, type Fields } from "@benchgate/registry";
import type { Stop } from "../cli/cli.js";
import { contentText } from "../cli/content.js";
import type { Steps } from "../cli/steps.js";

const OUT_OF_CONTEXT = /exceeds the maximum number of tokens/;

/** Reads a line of `--output-format=stream-json`. */
export function readEvent(event: Fields, steps: Steps): Stop | null {
  const error = text(fields(event.error).message);
  switch (event.type) {
    case "message":
      if (event.role === "assistant") steps.say({}, text(event.content));
      return null;
    case "tool_use":
      steps.call({}, text(event.tool_id), text(event.tool_name), fields(event.parameters));
      return null;
    case "tool_result":
      steps.result(text(event.tool_id), text(event.output) || error);
      return null;
    case "error":
      steps.note(text(event.message));
      return event.severity === "error" ? { reason: text(event.message), blamesModel: false } : null;
    case "result":
      return error
        ? { reason: error, blamesModel: error.includes("API Error") && !OUT_OF_CONTEXT.test(error) }
        : null;
    default:
      return null;
  }
}

/**
 * Adds a subagent's steps. From the main session it takes the tools' results as the model saw them, of
 * which the output has only what a user would be shown. A reply is written again whenever it changes.
 */
export async function readSession(records: AsyncIterable<Fields>, steps: Steps): Promise<void> {
  let subagent = "";
  const said = new Set<string>();
  for await (const record of records) {
    if (record.kind === "subagent") subagent = text(record.sessionId);
    if (record.type !== "gemini") continue;
    const reply = {
      id: text(record.id),
      subagent,
      model: text(record.model),
      timestamp: text(record.timestamp),
    };
    if (subagent && !said.has(reply.id)) steps.say(reply, contentText(record.content));
    said.add(reply.id);
    for (const call of list(record.toolCalls).map(fields)) {
      const id = subagent ? `${subagent}/${text(call.id)}` : text(call.id);
      if (subagent) steps.call(reply, id, text(call.name), fields(call.args));
      const { output, error } = fields(fields(fields(list(call.result)[0]).functionResponse).response);
      if (output ?? error) steps.result(id, text(output ?? error));
    }
  }
}
