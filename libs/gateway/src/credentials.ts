import type { Credential, ModelApi, ModelNeeds, Services } from "@benchgate/registry";
import { infrastructureError, usageError } from "@benchgate/task";

type Env = Services["env"];

const ENDPOINTS: Record<ModelApi, { variable: string; hosted: string }> = {
  anthropic: { variable: "ANTHROPIC_BASE_URL", hosted: "https://api.anthropic.com" },
  gemini: { variable: "GOOGLE_GEMINI_BASE_URL", hosted: "https://generativelanguage.googleapis.com" },
  openai: { variable: "OPENAI_BASE_URL", hosted: "https://api.openai.com/v1" },
};

/** Where a trial's requests go, and as whom. */
export interface Account extends Credential {
  /** The variable that sets the endpoint. */
  endpointVariable: string;
  origin: string;
  /** The other variables that hold a credential, in the order in which they would be used. */
  alternatives: string[];
  urlOf(path: string): URL;
}

function read(env: Env, variable: string): string {
  return env[variable]?.trim() ?? "";
}

function endpointOf(env: Env, api: ModelApi): string {
  const { variable, hosted } = ENDPOINTS[api];
  return (read(env, variable) || hosted).replace(/\/+$/, "");
}

export function findCredential(env: Env, { api, credentials }: ModelNeeds): Credential | null {
  const endpoint = endpointOf(env, api);
  const baseUrl = api === "openai" ? endpoint.replace(/\/v1$/, "") : endpoint;
  const variable = credentials.find((name) => read(env, name));
  if (variable) return { variable, value: read(env, variable), baseUrl };
  const mayNeedNoKey = api === "openai" && endpoint !== ENDPOINTS.openai.hosted;
  return mayNeedNoKey ? { variable: ENDPOINTS.openai.variable, value: "", baseUrl } : null;
}

export function requireAccount(env: Env, needs: ModelNeeds): Account {
  const credential = findCredential(env, needs);
  if (!credential) {
    const message = `${needs.model} needs a credential. Set ${needs.credentials.join(" or ")}.`;
    throw infrastructureError("credential-missing", message);
  }
  if (/[^ -~]/.test(credential.value)) {
    const message = `${credential.variable} holds a line break or another character that no key has. Set it again.`;
    throw infrastructureError("credential-rejected", message);
  }
  const endpointVariable = ENDPOINTS[needs.api].variable;
  const base = parseEndpoint(endpointOf(env, needs.api), endpointVariable);
  const prefix = base.pathname.replace(/\/$/, "");
  // As for OpenAI's SDKs, the path of the base URL stands for /v1, whatever it is.
  const standsForVersion = needs.api === "openai" && prefix !== "";
  return {
    ...credential,
    endpointVariable,
    origin: base.origin,
    alternatives: needs.credentials.filter((name) => name !== credential.variable && read(env, name)),
    urlOf(path) {
      const url = new URL(base);
      url.pathname = prefix + (standsForVersion ? path.slice("/v1".length) : path);
      return url;
    },
  };
}

function parseEndpoint(text: string, variable: string): URL {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  // The value is not shown: it may be a key that was put in the wrong variable.
  throw usageError("bad-endpoint", `${variable} is not an http:// or https:// URL. Correct it, or unset it.`);
}
