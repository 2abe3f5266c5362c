import type { Note } from "@benchgate/task";

/** The ways in which a model ends an agent's work early. Each is the mark of a scored trial. */
export type ModelEnding = "reply-cut-off" | "model-refused" | "context-full";

/** The reasons for stopping of all three APIs, in lower case. */
const STOPS: [ModelEnding, RegExp][] = [
  ["reply-cut-off", /^(max_tokens|max_output_tokens|length|model_length|incomplete)$/],
  ["context-full", /^model_context_window_exceeded$/],
  [
    "model-refused",
    /^(refusal|content_filter|language|blocklist|spii|(image_)?(safety|recitation|prohibited_content))$/,
  ],
];

const TOO_MUCH = "exceed|overflow|too (long|large|big|many)|(longer|larger|greater|more) than";
const CONTEXT = "context[ _-]?(length|window|size|limit)|max(imum)?[ _]model[ _]len|n_ctx";

/** "context deadline exceeded" is a time-out of a server written in Go, and must not match. */
const FULL_CONTEXT = new RegExp(
  [
    `(${TOO_MUCH}|maximum|reached).{0,80}(${CONTEXT})`,
    `(${CONTEXT}).{0,80}(${TOO_MUCH}|full|reached)`,
    "context[ _](is[ _])?(full|overflow)|out of context|exceeds? (the )?(available |model's )?context",
    "(prompt|input|request|conversation|payload|entity)([ _]is)?[ _]too[ _](long|large)",
    `(prompt|input)[ _](length|token count|tokens).{0,40}(${TOO_MUCH})`,
  ].join("|"),
  "i",
);
const REFUSAL =
  /content[ _]?(management )?(filter|policy)|invalid_prompt|usage polic|cyber_policy|prohibited_content|moderation|was flagged/i;

const DESCRIPTIONS: Record<ModelEnding, (model: string) => string> = {
  "reply-cut-off": (model) => `The reply of ${model} reached its token limit`,
  "model-refused": (model) => `${model} refused to answer, or its provider's filter did`,
  "context-full": (model) => `The conversation no longer fits the context of ${model}`,
};

/** What an API's reason for stopping means. Null for a whole reply. */
export function endingOfStop(reason: string): ModelEnding | null {
  return STOPS.find(([, pattern]) => pattern.test(reason.toLowerCase()))?.[0] ?? null;
}

/** Whether a provider's error speaks of a rate limit, which may be worded much as a full context is. */
export function isRateLimit(words: string): boolean {
  return /rate[ _-]?limit|per[ _]?min/i.test(words);
}

/** The ending that the words of a provider's error suggest, if any. */
export function endingOfError(words: string): ModelEnding | null {
  if (isRateLimit(words)) return null;
  if (FULL_CONTEXT.test(words)) return "context-full";
  return REFUSAL.test(words) ? "model-refused" : null;
}

/** The trial's mark for an ending. `detail` is a sentence to add. */
export function endingMark(ending: ModelEnding, model: string, detail: string): Note {
  return { kind: ending, message: `${DESCRIPTIONS[ending](model)}. ${detail}` };
}
