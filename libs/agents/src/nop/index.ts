import { defineAgent } from "@benchgate/registry";

export const nop = defineAgent({
  name: "nop",
  description: "Does nothing, to show what a task gives for no work",
  create: () => ({ version: "1.0.0", free: true, run: () => Promise.resolve({ marks: [] }) }),
});
