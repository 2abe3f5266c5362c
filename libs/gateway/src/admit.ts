import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { asString, type JsonObject } from "@benchgate/kit";
import type { Grant } from "@benchgate/registry";
import type { Api, Call } from "./apis/api.js";
import { readBody, Refusal } from "./body.js";

const COMMON_HEADERS = /^(accept|user-agent|x-stainless-.*|x-client-request-id)$/;
const STANDARD_TIERS = ["", "auto", "default", "standard", "standard_only", "flex"];
const MAX_DEPTH = 200;

/** A request that may go to the provider. It holds nothing of the client's that was not checked. */
export interface Admitted {
  call: Call;
  path: string;
  query: [string, string][];
  headers: IncomingHttpHeaders;
  body: JsonObject;
  /** `body` written anew, so that the provider reads what we read. */
  payload: Buffer;
}

/** Rejects with a `Refusal`. */
export async function admit(
  request: IncomingMessage,
  { api, grant, token }: { api: Api; grant: Grant; token: string },
  hold: (bytes: number) => boolean,
): Promise<Admitted> {
  const [path = "", search] = (request.url ?? "").split("?", 2);
  const query = new URLSearchParams(search);
  if (!holdsToken(request.headers, query, token))
    throw new Refusal(401, "The key is not this trial's token.");
  // This is the status on which Codex falls back to HTTP at once.
  if (/websocket/i.test(request.headers.upgrade ?? "")) throw new Refusal(426, "WebSockets are not served.");
  const describe = request.method === "POST" ? api.route(path) : null;
  if (!describe) {
    const asked = `${request.method ?? ""} ${shown(path.replaceAll(token, "TOKEN"))}`;
    throw new Refusal(404, `${asked} is not an inference path of the ${grant.needs.api} API.`);
  }

  const body = await readBody(request, hold);
  if (isDeeperThan(MAX_DEPTH, body)) throw new Refusal(400, `The body nests over ${MAX_DEPTH} levels deep.`);
  const call = describe(body);
  const objection = objectionTo(call, body, grant) ?? (grant.webTools ? undefined : webObjection(api, body));
  if (objection) throw new Refusal(400, objection, call.model);

  const passed = Object.entries(request.headers).filter(
    ([name, value]) =>
      (COMMON_HEADERS.test(name) || api.headers.test(name)) && !asString(value).includes(token),
  );
  return {
    call,
    path,
    query: [...query].filter(([name]) => api.parameters.includes(name)),
    headers: Object.fromEntries(passed),
    body,
    payload: Buffer.from(JSON.stringify(body)),
  };
}

function holdsToken(headers: IncomingHttpHeaders, query: URLSearchParams, token: string): boolean {
  const digest = (value: string): Buffer => createHash("sha256").update(value).digest();
  const bearer = /^Bearer +(.*)$/i.exec(headers.authorization ?? "")?.[1];
  const offered = [bearer, headers["x-api-key"], headers["x-goog-api-key"], query.get("key")];
  return offered.some((key) => timingSafeEqual(digest(asString(key)), digest(token)));
}

function objectionTo(call: Call, body: JsonObject, { needs }: Grant): string | undefined {
  const allowed = [needs.model, ...needs.backgroundModels];
  // Some servers match field names in any case.
  const variants = Object.keys(body).filter((key) => key !== "model" && key.toLowerCase() === "model");
  const named = [call.model, ...call.otherModels, ...variants.map((key) => body[key])].map(asString);
  const foreign = named.find((model) => !allowed.includes(model));
  if (foreign !== undefined) return `This trial may call ${allowed.join(", ")}, but not "${shown(foreign)}".`;
  const tiers = [body.service_tier, body.serviceTier, body.speed].map((tier) => asString(tier).toLowerCase());
  const dear = tiers.find((tier) => !STANDARD_TIERS.includes(tier));
  return dear && `The tier "${shown(dear)}" costs more than the prices that the budget is kept in.`;
}

function webObjection(api: Api, body: JsonObject): string | undefined {
  const use = api.webUse(body);
  return use && `This trial may not reach the web, so ${shown(use)} is not allowed.`;
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(levels - 1, child));
}

/** The client's text may end up in a report. */
function shown(words: string): string {
  return words.slice(0, 120).replace(/\p{Cc}/gu, " ");
}
