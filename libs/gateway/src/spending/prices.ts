import { isIP } from "node:net";
import { parseModel } from "@benchgate/kit";
import type { Grant, ModelApi } from "@benchgate/registry";
import { forbiddenKind, type Price } from "@benchgate/task";
import type { ModelPrice, PriceOptions } from "@pydantic/genai-prices";
import type { Tokens } from "../apis/api.js";

/** US dollars for a million tokens. */
interface Rates extends Price {
  cacheWriteHour?: number;
}

export interface Tariff {
  /** A request with long input may have dearer rates, which then hold for all of its tokens. */
  ratesAt(inputTokens: number): Rates;
  /** The model has no known price, and these are the rates of its provider's flagship. */
  estimated: boolean;
}

/** By the names of genai-prices. A flagship is the provider's dearest current model for general use. */
const PROVIDERS: Record<ModelApi, { providerId: string; flagship: string }> = {
  anthropic: { providerId: "anthropic", flagship: "claude-fable-5-1" },
  gemini: { providerId: "google", flagship: "gemini-4-argon" },
  openai: { providerId: "openai", flagship: "gpt-6-astra" },
};

/** Null for a model that runs on the user's own machines, unless the user gave it a price. */
export async function tariffOf(
  model: string,
  { prices, needs }: Pick<Grant, "prices" | "needs">,
  origin: string,
  timestamp = new Date(),
): Promise<Tariff | null> {
  const undated = model.replace(/-\d{4}-?\d\d-?\d\d$/, "");
  const own = new Map(Object.entries(prices));
  const [set] = [model, `${needs.api}/${model}`, undated].flatMap((name) => own.get(name) ?? []);
  if (set) return { ratesAt: () => set, estimated: false };

  const maker = makerOf(model);
  if (!maker && isLocalEndpoint(origin)) return null;

  // Only `updatePrices` would fetch. Without it, the package uses the table that it ships with.
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const find = (name: string, where: PriceOptions): ModelPrice | undefined =>
    calcPrice({}, name, { ...where, timestamp })?.model_price;
  const { providerId, flagship } = PROVIDERS[maker?.api ?? needs.api];
  const host = findProvider({ providerApiUrl: origin });
  const listed = [model, undated].map((name) => host && find(name, { providerId: host.id }));
  const known = listed.find(Boolean) ?? (maker && find(maker.model, { providerId }));
  const price = known ?? find(flagship, { providerId });
  if (!price) throw new Error(`The table of prices lacks ${flagship}.`);
  return { ratesAt: (inputTokens) => ratesOf(price, inputTokens), estimated: !known };
}

/** Names that no public resolver answers for. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|internal|lan|home\.arpa|svc)$/;

/** Whether the endpoint is on this machine or its private network. */
function isLocalEndpoint(origin: string): boolean {
  const host = new URL(origin).hostname.replace(/^\[|\]$/g, "");
  return isIP(host) ? forbiddenKind(host, []) !== null : PRIVATE_NAME.test(host);
}

/** For a model that only its maker hosts. Whatever the endpoint is, such a model is behind it, and is billed. */
function makerOf(name: string): { api: ModelApi; model: string } | null {
  const { model } = parseModel(name);
  const { api } = parseModel(model);
  return api && !model.startsWith("gpt-oss") ? { api, model } : null;
}

function ratesOf(price: ModelPrice, inputTokens: number): Rates {
  const rate = (key: string): number | undefined => {
    const value = price[`${key}_mtok`];
    if (typeof value !== "object") return value;
    return value.tiers.findLast(({ start }) => inputTokens > start)?.price ?? value.base;
  };
  return {
    input: rate("input") ?? 0,
    output: rate("output") ?? 0,
    cacheRead: rate("cache_read"),
    cacheWrite: rate("cache_write"),
    cacheWriteHour: rate("cache_write_1h"),
  };
}

export function costOf(tokens: Tokens, tariff: Tariff): number {
  const rates = tariff.ratesAt(tokens.input);
  const { input, output, cacheRead = input, cacheWrite = input, cacheWriteHour = cacheWrite } = rates;
  const micros =
    Math.max(0, tokens.input - tokens.cacheRead - tokens.cacheWrite) * input +
    tokens.cacheRead * cacheRead +
    Math.max(0, tokens.cacheWrite - tokens.cacheWriteHour) * cacheWrite +
    tokens.cacheWriteHour * cacheWriteHour +
    tokens.output * output;
  return micros / 1e6;
}

/** The cost if all of the input is billed in the dearest way that is open to it. */
export function mostCostOf(tokens: Tokens, tariff: Tariff, cachesForAnHour: boolean): number {
  const { input } = tokens;
  const written = { ...tokens, cacheWrite: input, cacheWriteHour: cachesForAnHour ? input : 0 };
  return Math.max(...[tokens, written, { ...tokens, cacheRead: input }].map((way) => costOf(way, tariff)));
}
