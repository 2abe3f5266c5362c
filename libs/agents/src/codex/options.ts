import { z } from "zod";
import { versionOption } from "../version-option.js";

export const codexOptions = z.strictObject({
  version: versionOption,
  reasoning_effort: z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]).optional(),
  reasoning_summary: z.enum(["auto", "concise", "detailed", "none"]).optional(),
  web_search: z.enum(["disabled", "cached", "live"]).optional(),
});
export type CodexOptions = z.infer<typeof codexOptions>;
