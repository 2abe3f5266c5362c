import { configSchema } from "@benchgate/config";
import { describe, expect, it } from "vitest";
import { aTrial } from "#test/results";
import { difficultyFindings, unmetRequirement } from "./difficulty.js";

const { gate: rules } = configSchema.parse({});
const attempt = (reward, ...marks) =>
  aTrial({ agent: "finance-zero", model: "m", reward, marks: marks.map((kind) => ({ kind, message: "" })) });
const unscored = { ...attempt(null), status: "error", error: { kind: "k", owner: "task", message: "" } };
const required = { agent: "finance-zero", models: [], attempts: 1 };

const judged = (trials) => [
  difficultyFindings(trials, rules).map(({ rule }) => rule),
  unmetRequirement(trials, required)?.kind,
];

describe("a task's difficulty", () => {
  it.each(["no-actions", "reply-cut-off", "model-refused", "context-full", "budget-spent"])(
    "is not measured by a baseline that ended with %s",
    (mark) => {
      const notMeasured = "difficulty-not-measured";
      expect(judged([attempt(1), attempt(0, mark)])).toEqual([[notMeasured], notMeasured]);
    },
  );

  it("is measured by answers that are wrong, slow or break the tests", () => {
    const trials = [attempt(1), attempt(0), attempt(0, "broke-tests"), attempt(0, "agent-timeout")];
    expect(judged([...trials, attempt(0, "grader-crashed")])).toEqual([[], undefined]);
  });

  it("is not judged from the attempts that happened to be scored", () => {
    expect(judged([attempt(1), unscored])).toEqual([[], "difficulty-not-measured"]);
  });

  it("is too low if the baseline passes, however it ended", () => {
    expect(judged([attempt(1, "context-full")])).toEqual([["too-easy"], undefined]);
  });

  it("needs the model and the attempts that the base branch names", () => {
    const unmet = (changes) => unmetRequirement([attempt(0)], { ...required, ...changes })?.message;
    expect([unmet({ models: ["m"] }), unmet({ models: ["m", "strong"] }), unmet({ attempts: 3 })]).toEqual([
      undefined,
      expect.stringContaining("finance-zero:strong"),
      expect.stringContaining("1 of the 3 attempts"),
    ]);
  });
});
