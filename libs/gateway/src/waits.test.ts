import { infrastructureError } from "@benchgate/task";
import { expect, test } from "vitest";
import { open, scripted } from "../test/gateway.js";
import { RETRY_LIMITS } from "./attempts.js";
import { Waits } from "./waits.js";

const why = infrastructureError("rate-limited", "429");

/** Each word is milliseconds that pass, or a request's name and what happens to it. */
test.each([
  ["a reply's own time is the agent's", "a:begin 50 a:replied 50", 0],
  ["a pause counts, with the attempt that failed", "a:begin 5 a:hold 25 a:resume 50 a:replied", 30],
  ["requests that wait together count once", "a:begin b:begin a:hold b:hold 25", 25],
  ["no time counts while another request is served", "a:begin b:begin a:hold 25 b:hold", 25],
  ["nor if that request is then answered", "a:begin b:begin a:hold 25 b:replied", 0],
  ["nor while the agent has a reply to work on", "a:begin a:hold b:begin b:replied 25 c:begin c:hold 5", 5],
  ["a broken reply counts, with the agent's own back-off", "a:begin 20 a:hold a:failed 8 b:begin 50", 28],
  ["an agent that never asks again gains a minute at most", "a:begin a:hold a:failed 999000", 60_000],
])("%s", (_, story, totalMs) => {
  let now = 0;
  const waits = new Waits(() => now);
  const timers = {};
  for (const [name, act] of story.split(" ").map((word) => word.split(":"))) {
    if (!act) now += Number(name);
    else if (act === "begin") timers[name] = waits.begin();
    else if (act === "replied" || act === "failed") timers[name].end(act);
    else timers[name][act](why);
  }
  expect(waits.totalMs).toBe(totalMs);
});

test("a long run of failures is waited out, and each is recorded", async () => {
  const failures = Array.from({ length: 12 }, (_, index) => ({ status: [429, 529, 503][index % 3] }));
  const { env } = await scripted(...failures, { text: "Hi" });
  const { ask, session } = await open("anthropic", env, { limits: { attempts: RETRY_LIMITS.attempts } });
  expect([(await ask()).status, session.failure()]).toEqual([200, null]);
  const { totalMs, causes } = session.waits();
  expect(causes.map(({ message }) => Number(/answered (\d+)/.exec(message)[1]))).toEqual(
    failures.map(({ status }) => status),
  );
  expect(totalMs).toBeGreaterThan(100);
});
