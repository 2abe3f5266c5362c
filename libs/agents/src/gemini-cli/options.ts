import { z } from "zod";
import { versionOption } from "../version-option.js";

export const geminiCliOptions = z.strictObject({
  version: versionOption,
  max_turns: z.int().positive().optional().describe("The most turns of the conversation"),
  reasoning_effort: z.enum(["minimal", "low", "medium", "high"]).optional(),
});
export type GeminiCliOptions = z.infer<typeof geminiCliOptions>;
