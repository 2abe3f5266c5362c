import { z } from "zod";

const PROMPT = `Solve the task with one self-contained Python script, and reply with only that script, in one \`\`\`python block.
It runs once, in the task's working folder. You will not see its output, and you cannot ask questions.
It must read its inputs and write its outputs where the task says, and create any folder that it writes to.`;

const THINKING_TOKENS = 32_768;

export const optionsSchema = z
  .strictObject({
    prompt: z.string().min(1).default(PROMPT).describe("The system prompt"),
    answerTokens: z.int().positive().default(4096).describe("Room for the answer"),
    thinkingTokens: z
      .int()
      .min(0)
      .optional()
      .describe(
        `Room on top of the answer. The default is ${THINKING_TOKENS} for models known to think, else 0`,
      ),
    temperature: z
      .number()
      .min(0)
      .max(2)
      .nullable()
      .optional()
      .describe("Null sends none. The default is 0, or none for models known to refuse it"),
    scriptTimeoutSec: z.number().positive().default(120).describe("The script's time limit"),
  })
  .prefault({});
export type Options = z.infer<typeof optionsSchema>;

/** OpenAI's reasoning models, and Claude after 4.6. They may think unasked, and refuse a temperature. */
const REASONS = /^(o\d|codex|gpt-([5-9]|[12]\d)|claude-[a-z]+-([5-9]|\d\d|4-[7-9])(-|$))/;
/** OpenAI's chat variants have too small a limit for room on top. */
const CHAT = /-chat/;
const GEMINI_THINKS = /^gemini-(?!1\.|2\.0)/;

/** No API limits the answer apart from the thinking, so both share one limit. */
export function samplingFor(model: string, options: Options): { maxTokens: number; temperature?: number } {
  const reasons = REASONS.test(model);
  const thinks = (reasons && !CHAT.test(model)) || GEMINI_THINKS.test(model);
  const {
    answerTokens,
    thinkingTokens = thinks ? THINKING_TOKENS : 0,
    temperature = reasons ? null : 0,
  } = options;
  return { maxTokens: answerTokens + thinkingTokens, ...(temperature !== null && { temperature }) };
}
