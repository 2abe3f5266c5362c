import { isBenchgateError } from "@benchgate/task";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { chooseReward, parseRewards } from "./reward.js";

const read = (file, text, key = null) => chooseReward(parseRewards(file, Buffer.from(text)), key);
const refusal = (kind, text) =>
  expect.objectContaining({ owner: "task", kind, message: expect.stringContaining(text) });

const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
const spaces = fc.string({ unit: fc.constantFrom(" ", "\t", "\n", "\r\n"), maxLength: 3 });
const encoder = fc.constantFrom(
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\uFEFF${text}`),
  (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
);

describe("reward.txt", () => {
  it.each([
    ["1", 1],
    ["1.0\n", 1],
    [" 0.85 \r\n", 0.85],
    [".5", 0.5],
    ["+1.", 1],
    ["1E-2", 0.01],
    ["-0", 0],
    ["2", 2],
    ["-3", -3],
  ])("reads %j as %d", (text, reward) => {
    expect(read("reward.txt", text)).toEqual({ reward, rewards: { reward }, warnings: [] });
  });

  it.each([
    "1abc",
    "NaN",
    "inf",
    "Infinity",
    "1e400",
    " \n",
    "0x1",
    "0,5",
    "1\n0\n",
    "1 0",
    "85%",
    "true",
    ".",
  ])("refuses %j and quotes it", (text) => {
    expect(() => read("reward.txt", text)).toThrow(refusal("reward-malformed", JSON.stringify(text)));
  });

  it("names a decimal comma", () => {
    expect(() => read("reward.txt", "0,5\n")).toThrow("comma");
  });

  it("quotes only the start of a long file", () => {
    expect(() => read("reward.txt", "9".repeat(1e6))).toThrow(/^.{200,400}$/);
  });
});

describe("reward.json", () => {
  it.each([
    ['{"reward": 0.5, "speed": 9}', null, 0.5],
    ['{"accuracy": 0.25}', null, 0.25],
    ['{"reward": " 0.5"}', null, 0.5],
    ['{"reward": 1.0, "a\\": 0": 2, "reward": true}', null, 1],
    ['{"reward": true}', null, 1],
    ['{"reward": false}', null, 0],
    ['{"__proto__": 1}', null, 1],
    ['{"a": 1, "b": 0}', "b", 0],
    ['{"reward": 1, "b": 0.5}', "b", 0.5],
  ])("reads %s with rewardKey %s as %d", (text, key, reward) => {
    expect(read("reward.json", text, key)).toMatchObject({ reward, warnings: [] });
  });

  it("warns if the configured key is not the one in use", () => {
    const warnings = [{ kind: "reward-key-missing" }];
    expect(read("reward.json", '{"speed": 3}', "accuracy")).toMatchObject({ reward: 3, warnings });
  });

  it.each([null, "constructor"])("lists the keys where none is the reward (rewardKey %s)", (key) => {
    expect(() => read("reward.json", '{"a": 1, "b": 0}', key)).toThrow(
      refusal("reward-malformed", '"a", "b"'),
    );
  });

  it.each([
    ...['{"reward": 0.', "1", "[1]", "null", "{}", "\n", '{"reward": NaN}', '{"reward": 1e400}'],
    ...[
      '{"reward": "1,5"}',
      '{"reward": ""}',
      '{"reward": 0, "reward": 1}',
      '{"reward": [], "reward": 0}',
      '{"reward": null}',
      '{"reward": 1, "details": {"a": 1}}',
    ],
  ])("refuses %j and quotes it", (text) => {
    expect(() => read("reward.json", text)).toThrow(refusal("reward-malformed", JSON.stringify(text)));
  });
});

describe.each(["reward.txt", "reward.json"])("%s", (file) => {
  it("is an error when empty", () => {
    expect(() => read(file, "")).toThrow(refusal("reward-empty", `/logs/verifier/${file}`));
  });

  it("gives back any finite number, however it was saved", () => {
    const property = fc.property(finite, spaces, spaces, encoder, (reward, before, after, encode) => {
      const text = JSON.stringify(file === "reward.txt" ? reward : { reward });
      expect(parseRewards(file, encode(before + text + after)).reward).toBe(reward + 0);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("gives a finite number or an explained error for any text", () => {
    const text = fc.oneof(fc.json(), fc.string({ unit: fc.constantFrom(..."019.e-+, \nx"), maxLength: 6 }));
    const property = fc.property(text, (content) => {
      try {
        return Number.isFinite(read(file, content).reward);
      } catch (error) {
        return isBenchgateError(error);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

it("refuses a reward file with too many keys", () => {
  const keys = Array.from({ length: 100_000 }, (_, n) => `"k${n}":0`).join();
  expect(() => parseRewards("reward.json", Buffer.from(`{"reward":1,${keys}}`))).toThrow("limit of 100,000");
});
