import { z } from "zod";

export const versionOption = z
  .string()
  .regex(/^\d+\.\d+\.\d+(-[\w.-]+)?$/, "Give an exact version, such as 1.2.3")
  .optional()
  .describe("An exact version");
