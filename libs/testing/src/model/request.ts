import type { IncomingMessage } from "node:http";
import { asString, type JsonObject } from "@benchgate/kit";
import { joinLines, type Protocol } from "./protocol.js";
import type { ScriptedRequest, ScriptedTurn } from "./script.js";

export function readRequest(
  protocol: Protocol,
  { headers }: IncomingMessage,
  url: URL,
  body: JsonObject,
): ScriptedRequest {
  const call = protocol.read(body, url.pathname);
  const keys = [
    headers["x-api-key"],
    headers["x-goog-api-key"],
    headers.authorization?.replace(/^Bearer /i, ""),
    url.searchParams.get("key"),
  ];
  return {
    ...call,
    api: protocol.api,
    path: url.pathname + url.search,
    turns: joinNeighbours(call.turns),
    credential: keys.map(asString).find(Boolean) ?? null,
    headers,
    body,
  };
}

function joinNeighbours(turns: ScriptedTurn[]): ScriptedTurn[] {
  const joined: ScriptedTurn[] = [];
  for (const turn of turns) {
    const previous = joined.at(-1);
    if (previous?.role !== turn.role) {
      joined.push(turn);
      continue;
    }
    previous.text = joinLines([previous.text, turn.text]);
    previous.toolCalls.push(...turn.toolCalls);
    previous.toolResults.push(...turn.toolResults);
  }
  return joined;
}
