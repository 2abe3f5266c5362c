import { defineCheck, type CheckContext, type OtherTask } from "@benchgate/registry";
import { z } from "zod";
import { instructionOf } from "../files.js";
import { checkOf, listed } from "../problems.js";
import { similarity, sketchOf, type Sketch } from "../similarity.js";

/** An instruction that more tasks than this share is a benchmark's template. */
const MAX_ALIKE = 5;

export const nearDuplicate = defineCheck({
  name: "near-duplicate",
  description: "The instruction is nearly that of another task",
  options: z.strictObject({
    threshold: z
      .number()
      .gt(0)
      .max(1)
      .default(0.7)
      .describe("The share of the wording that two tasks may not reach"),
  }),
  create(_services, { threshold }) {
    const sketches = new WeakMap<OtherTask, Sketch>();
    async function alikeTo(own: Sketch, context: CheckContext): Promise<{ path: string; share: number }[]> {
      if (own.length === 0) return [];
      const alike: { path: string; share: number }[] = [];
      for (const other of await context.otherTasks()) {
        const sketch = sketches.get(other) ?? sketchOf(other.instruction);
        sketches.set(other, sketch);
        const share = similarity(own, sketch);
        if (share >= threshold && alike.push({ path: other.path, share }) > MAX_ALIKE) return [];
      }
      return alike;
    }
    return checkOf("warning", async (reading, context) => {
      const { text, sources } = await instructionOf(reading);
      // A task with steps is compared as a whole, and then each step alone.
      const parts = [{ file: sources[0]?.file, text }, ...(sources.length > 1 ? sources : [])];
      const alike = new Map<string, { file: string | undefined; path: string; share: number }>();
      for (const { file, text } of parts) {
        for (const each of await alikeTo(sketchOf(text), context))
          if (!alike.has(each.path)) alike.set(each.path, { file, ...each });
      }
      const [nearest, ...others] = [...alike.values()].sort((a, b) => b.share - a.share);
      if (!nearest) return [];
      const also = others.length > 0 ? ` It is also like ${listed(others.map(({ path }) => path))}.` : "";
      const message = `About ${Math.round(nearest.share * 100)}% of the wording is that of ${nearest.path}.${also} Change that task instead, or make this one ask for something else.`;
      return [{ file: nearest.file, line: 1, message }];
    });
  },
});
