import { defineCheck } from "@benchgate/registry";
import { readKeyLines, valueAt } from "@benchgate/task";
import { z } from "zod";
import { checkOf } from "../problems.js";

function isBlank(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return typeof value === "string" ? value.trim() === "" : value === undefined;
}

export const metadataMissing = defineCheck({
  name: "metadata-missing",
  description: "A key that the benchmark requires under [metadata] is missing or empty",
  options: z.strictObject({
    keys: z.array(z.string().min(1)).default([]).describe("Keys under [metadata]. A dot goes into a table"),
  }),
  create: (_services, { keys }) =>
    checkOf("warning", async (reading) => {
      const { task } = reading;
      const missing = task ? keys.filter((key) => isBlank(valueAt(task.metadata, key.split(".")))) : [];
      if (missing.length === 0) return [];
      const line = (await readKeyLines(reading.dir))(["metadata"]) ?? 1;
      return missing.map((key) => ({
        file: "task.toml",
        line,
        message: `This benchmark requires ${key}. Give it a value under [metadata].`,
      }));
    }),
});
