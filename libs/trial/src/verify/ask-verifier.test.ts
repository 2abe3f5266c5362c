import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { askVerifier } from "./ask-verifier.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const never = { verify: () => new Promise(() => undefined) };
const ask = (verifier, signal = new AbortController().signal) =>
  askVerifier("mine", verifier, { sandbox: {}, timeoutSec: 3, signal }).catch((error) => error);

it("gives up on a verifier that never answers, as our failure", async () => {
  const ending = ask(never);
  await vi.runAllTimersAsync();
  expect(await ending).toMatchObject({ owner: "infrastructure", kind: "verifier-stuck" });
});

it("gives up on one that ignores an interrupt, with the interrupt", async () => {
  const stop = new AbortController();
  const ending = ask(never, stop.signal);
  stop.abort("interrupted");
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await ending).toBe("interrupted");
});
