import type { ModelApi } from "@benchgate/registry";

const PROVIDERS = new Map<string, ModelApi>([
  ["anthropic", "anthropic"],
  ["gemini", "gemini"],
  ["google", "gemini"],
  ["openai", "openai"],
]);

/**
 * Splits off Harbor's `provider/` prefix, or else goes by the name. The API is null if neither tells. Only
 * a known prefix is taken off, and only one: a local model's name may hold slashes, as `Qwen/Qwen3-8B` does.
 */
export function parseModel(name: string): { api: ModelApi | null; model: string } {
  const [, prefix = "", rest = ""] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
  const api = PROVIDERS.get(prefix);
  return api ? { api, model: rest } : { api: apiByName(name), model: name };
}

function apiByName(name: string): ModelApi | null {
  if (name.includes("/")) return null;
  if (name.startsWith("claude")) return "anthropic";
  if (name.startsWith("gemini")) return "gemini";
  return /^(gpt-|o\d|codex)/.test(name) ? "openai" : null;
}
