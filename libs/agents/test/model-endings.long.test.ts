import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { describeWith } from "#test/needs";
import {
  CLIS,
  cliNeeds,
  cliTrial,
  expectError,
  expectScore,
  hasWorked,
  runsOnce,
  shell,
  SOLVE,
} from "./cli-trial.js";

const limit = (timeout_sec) => ({ toml: { agent: { timeout_sec } } });
const MINUTES = { timeout: 600_000 };

/** Gives `first` once, and then follows `script`. */
function after(first, script) {
  let calls = 0;
  return (request) => (calls++ === 0 ? first : script(request));
}

describeWith(cliNeeds, "with its full waits", () => {
  describe.each(["local", "docker"])("on %s", (sandbox) => {
    it("throttled: a wait of 25 s and 20 s of work fit in 40 s", MINUTES, async () => {
      const work = runsOnce(`python3 -c 'import time; time.sleep(20)' && ${SOLVE}`);
      const script = after({ status: 429, retryAfterSec: 25 }, work);
      const trial = await cliTrial("claude-code", script, { sandbox, ...limit(40) });
      expectScore(trial, 1);
      expect(trial.waitedSec).toBeGreaterThan(24.9);
    });

    it("storm: 429s for 45 s are waited out", MINUTES, async () => {
      let since;
      const script = runsOnce("ls", (request) => {
        if (Date.now() - (since ??= Date.now()) < 45_000) return { status: 429 };
        const results = request.turns.flatMap(({ toolResults }) => toolResults);
        return results.length < 2 ? shell(SOLVE, request) : { text: "Done." };
      });
      expectScore(await cliTrial("claude-code", script, { sandbox, ...limit(600) }), 1);
    });
  });

  it("every model agent sits out a wait of 270 s", MINUTES, async () => {
    const script = () => ({ text: `import os\nos.system("${SOLVE}")` });
    const run = (agent, work) => cliTrial(agent, after({ status: 529, retryAfterSec: 270 }, work), limit(90));
    const trials = await Promise.all([
      run("finance-zero", script),
      ...CLIS.map((agent) => run(agent, runsOnce(SOLVE))),
    ]);
    for (const trial of trials) {
      expectScore(trial, 1);
      expect(trial.waitedSec).toBeGreaterThan(269);
    }
    expect(trials.map(({ requests }) => requests.length)).toEqual([2, 3, 3, 3]);
  });

  it("a provider that stalls after a good turn gives no score", MINUTES, async () => {
    const script = runsOnce("ls", () => ({ fault: "stall" }));
    expectError(await cliTrial("claude-code", script, limit(25)), "provider-failed", "silent");
  });
});

describeWith(cliNeeds, "every CLI agent", () => {
  describe.each(CLIS)("%s", (agent) => {
    it.each([
      ["reply-cut-off", { text: "Let me", stop: "cut-off" }],
      ["reply-cut-off", { thinking: "Hm.", stop: "cut-off" }],
      ["model-refused", { stop: "refused" }],
      ["context-full", { status: 413 }],
    ])("is scored with the mark %s for %j", MINUTES, async (mark, reply) => {
      const trial = await cliTrial(agent, () => reply);
      expect(trial).toMatchObject({ error: null, reward: 0, marks: expect.arrayContaining([mark]) });
    });

    it("has a broken reply off its clock, or no score if it does not ask again", MINUTES, async () => {
      const work = runsOnce(SOLVE);
      let calls = 0;
      const script = (request) =>
        calls++ ? work(request) : sleep(5000, { text: "Half", fault: "broken-stream" });
      const trial = await cliTrial(agent, script, limit(60));
      if (agent.startsWith("gemini")) expectError(trial, "stream-broken");
      else expectScore(trial, 1);
      expect(trial.waitedSec).toBeGreaterThan(4.9);
    });
  });

  it.each(["claude-code", "claude-code:claude-unlisted-9", "gemini-cli:gemini-99-pro", "codex:gpt-99"])(
    "%s has room for its requests in a gate's default budget",
    async (agent) => {
      const script = (request) => (hasWorked(request) ? { text: "Done." } : shell(SOLVE, request));
      expectScore(await cliTrial(agent, script, { config: { budget: { trialUsd: 10 } } }), 1);
    },
  );

  it("is scored when it ends the forwarder, its way to the model", MINUTES, async () => {
    const end = `for p in /proc/[0-9]*; do [ "$(cat $p/comm)" = benchgate-link ] && kill \${p#/proc/} && ended=1; done; [ "$ended" ]`;
    const trial = await cliTrial("codex:gpt-5.5", runsOnce(`${end} && ${SOLVE}`), { sandbox: "docker" });
    expect(trial).toMatchObject({ error: null, reward: 1 });
  });
});
