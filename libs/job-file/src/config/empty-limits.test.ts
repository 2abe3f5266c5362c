import { expect, it } from "vitest";
import { parseConfig } from "./parse.js";

it("lifts a limit for null, and not for a key whose value was forgotten", () => {
  const text = "gate:\n  budget:\n    runUsd:\n    trialUsd: null\n    runTokens: ~\n";
  const { gate } = parseConfig(Buffer.from(text), "benchgate.yaml", null);
  expect(gate.budget).toStrictEqual({ trialUsd: null, runTokens: null });
});
