import { z } from "zod";
import { versionOption } from "../version-option.js";

export const claudeCodeOptions = z.strictObject({
  version: versionOption,
  max_turns: z.int().positive().optional().describe("The most turns of the conversation"),
  reasoning_effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
  append_system_prompt: z.string().optional().describe("Added to the system prompt"),
  allowed_tools: z.string().optional().describe("Names, separated by commas"),
  disallowed_tools: z.string().optional().describe("Names, separated by commas"),
});
export type ClaudeCodeOptions = z.infer<typeof claudeCodeOptions>;
