import {
  asArray,
  asObject,
  asString,
  contentText,
  type CliStop,
  type JsonObject,
  type TrajectoryWriter,
} from "@benchgate/kit";

const OUT_OF_CONTEXT = /exceeds the maximum number of tokens/;

/** Reads a line of `--output-format=stream-json`. */
export function readEvent(event: JsonObject, trajectory: TrajectoryWriter): CliStop | null {
  const error = asString(asObject(event.error).message);
  if (event.type === "message" && event.role === "assistant") trajectory.say({}, asString(event.content));
  else if (event.type === "tool_use")
    trajectory.call({}, asString(event.tool_id), asString(event.tool_name), asObject(event.parameters));
  else if (event.type === "tool_result")
    trajectory.result(asString(event.tool_id), asString(event.output) || error);
  else if (event.type === "error") {
    trajectory.note(asString(event.message));
    if (event.severity === "error") return { reason: asString(event.message), blamesModel: false };
  }
  if (event.type !== "result" || !error) return null;
  return { reason: error, blamesModel: error.includes("API Error") && !OUT_OF_CONTEXT.test(error) };
}

/**
 * Adds a subagent's trajectory. From the main session it takes the tools' results as the model saw them, of
 * which the output has only what a user would be shown. A reply is written again whenever it changes.
 */
export async function readSession(
  records: AsyncIterable<JsonObject>,
  trajectory: TrajectoryWriter,
): Promise<void> {
  let subagent = "";
  const said = new Set<string>();
  for await (const record of records) {
    if (record.kind === "subagent") subagent = asString(record.sessionId);
    if (record.type !== "gemini") continue;
    const reply = {
      id: asString(record.id),
      subagent,
      model: asString(record.model),
      timestamp: asString(record.timestamp),
    };
    if (subagent && !said.has(reply.id)) trajectory.say(reply, contentText(record.content));
    said.add(reply.id);
    for (const call of asArray(record.toolCalls).map(asObject)) {
      const id = subagent ? `${subagent}/${asString(call.id)}` : asString(call.id);
      if (subagent) trajectory.call(reply, id, asString(call.name), asObject(call.args));
      const { output, error } = asObject(
        asObject(asObject(asArray(call.result)[0]).functionResponse).response,
      );
      if (output ?? error) trajectory.result(id, asString(output ?? error));
    }
  }
}
