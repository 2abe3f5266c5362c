import { z } from "zod";
import { versionOption } from "../version-option.js";

export const claudeCodeOptions = z.strictObject({
  version: versionOption,
  max_turns: z.int().positive().optional(),
  reasoning_effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
  append_system_prompt: z.string().optional(),
  allowed_tools: z.string().optional(),
  disallowed_tools: z.string().optional(),
});
export type ClaudeCodeOptions = z.infer<typeof claudeCodeOptions>;
