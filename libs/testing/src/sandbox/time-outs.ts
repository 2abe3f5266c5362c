import assert from "node:assert/strict";
import type { ExecRequest, ExecResult, Sandbox } from "@benchgate/registry";
import { UNTIL_ASLEEP, assertAborted, linesOf, shell, sleepers } from "./assertions.js";
import { type SandboxSubject, defineCase, hasOtherUser } from "./case.js";

/** Every way out of a process group, under a parent that ignores SIGTERM and clears its environment. */
const TREE = `
trap '' TERM HUP INT
/bin/sleep 901 & ${UNTIL_ASLEEP}
setsid /bin/sleep 902 & ${UNTIL_ASLEEP}
(env -i setsid /bin/sleep 903 </dev/null >/dev/null 2>&1 & ${UNTIL_ASLEEP})
echo ready
exec env -i /bin/sleep 904`;

const SERVER = `/bin/sleep 950 & ${UNTIL_ASLEEP}`;

/** Each parent writes as soon as its child dies. */
const LATE_WRITERS = `
for n in 1 2 3 4 5 6 7 8 9 10 11 12; do (/bin/sleep 906; : >late) & done
sh -c 'printf "a) Z 1\\nb" >/proc/$$/comm; /bin/sleep 907; : >late' &
sleep 0.1; echo ready; /bin/sleep 908; : >late`;

/** A child in a new session, whose own child is in a further one. */
const SESSIONS = `setsid sh -c 'setsid /bin/sleep 911 & ${UNTIL_ASLEEP}; exec /bin/sleep 910' & ${UNTIL_ASLEEP}`;

const keepsDetached = (subject: SandboxSubject): boolean => subject.keepsDetached === true;

/** Aborts the script once it has printed something. */
async function abortWhenReady(
  sandbox: Sandbox,
  script: string,
  options: Partial<ExecRequest>,
): Promise<void> {
  const controller = new AbortController();
  const { signal } = controller;
  const onOutput = (): void => controller.abort(new Error("Enough"));
  await assertAborted(shell(sandbox, script, { ...options, signal, onOutput }), signal);
}

/** A slow machine gets more time, so that the time-out always finds the script ready. */
async function timeOut(
  sandbox: Sandbox,
  script: string,
  options: Partial<ExecRequest> = {},
): Promise<ExecResult> {
  for (const timeoutSec of [0.7, 3, 15]) {
    const result = await shell(sandbox, script, { ...options, timeoutSec });
    assert.deepEqual([result.timedOut, result.exitCode, result.outOfMemory], [true, null, false]);
    if (result.stdout.includes("ready")) return result;
  }
  assert.fail("The output from before the time-out is missing");
}

export const timeOutCases = [
  defineCase("time-out: the whole tree dies, and an earlier server lives on", async (fixture) => {
    const sandbox = await fixture.start();
    await linesOf(sandbox, SERVER);
    assert.equal((await timeOut(sandbox, TREE)).stdout, "ready\n");
    assert.deepEqual(await sleepers(sandbox), ["950"]);
  }),

  defineCase(
    "time-out: another user's tree dies too",
    async (fixture) => {
      const sandbox = await fixture.start();
      await timeOut(sandbox, TREE, { user: fixture.subject.otherUser });
      assert.deepEqual(await sleepers(sandbox), []);
    },
    hasOtherUser,
  ),

  defineCase(
    "time-out: a respawning child writes no more, and a server's new child is spared",
    async (fixture) => {
      const sandbox = await fixture.start();
      const worker = `until [ -e asked ]; do sleep 0.02; done; ${SERVER}; : >answered; wait`;
      await linesOf(sandbox, `(${worker}) >/dev/null 2>&1 &`);
      const respawn = "hop() { echo >>hops; sleep 0.01; [ $1 -lt 3000 ] && hop $(($1 + 1)) & }; (hop 0)";
      const ask = ": >asked; until [ -e answered ] && [ -s hops ]; do sleep 0.02; done";
      await timeOut(sandbox, `${respawn}; ${ask}; echo ready; /bin/sleep 900`);
      const [before, after] = await linesOf(sandbox, "wc -c <hops; sleep 0.2; wc -c <hops");
      assert.equal(after, before, "a child still writes");
      assert.deepEqual(await sleepers(sandbox), ["950"]);
    },
  ),

  defineCase("abort: the whole tree dies, then exec rejects with the reason", async (fixture) => {
    const sandbox = await fixture.start();
    await linesOf(sandbox, SERVER);
    await abortWhenReady(sandbox, TREE, {});
    const signal = AbortSignal.abort(new Error("Enough"));
    await assertAborted(shell(sandbox, "/bin/sleep 905", { signal }), signal);
    assert.deepEqual(await sleepers(sandbox), ["950"]);
  }),

  defineCase(
    "abort: no process acts on the death of another",
    async (fixture) => {
      const sandbox = await fixture.start();
      for (const keepDetached of [false, true]) {
        await abortWhenReady(sandbox, LATE_WRITERS, { keepDetached });
        assert.deepEqual([await sleepers(sandbox), await linesOf(sandbox, "ls")], [[], []]);
      }
    },
    keepsDetached,
  ),

  defineCase(
    "abort: keepDetached spares new sessions and orphans, which run on",
    async (fixture) => {
      const sandbox = await fixture.start();
      const answers = "( (until [ -e asked ]; do sleep 0.05; done; : >answered) & )";
      const stopped = `/bin/sleep 905 & ${UNTIL_ASLEEP}; kill -STOP $!`;
      const script = `${answers}; (/bin/sleep 909 & ${UNTIL_ASLEEP}); ${stopped}; ${TREE}`;
      await abortWhenReady(sandbox, script, { keepDetached: true, stdin: "unread" });
      assert.deepEqual(await sleepers(sandbox), ["902", "903", "909"]);
      await linesOf(sandbox, ": >asked; until [ -e answered ]; do sleep 0.05; done", { timeoutSec: 30 });
    },
    keepsDetached,
  ),

  defineCase(
    "abort: with opensSessions, only the sessions of sessions count as detached",
    async (fixture) => {
      const sandbox = await fixture.start();
      await abortWhenReady(sandbox, `${SESSIONS}; echo; wait`, { keepDetached: true, opensSessions: true });
      assert.deepEqual(await sleepers(sandbox), ["911"]);
    },
    keepsDetached,
  ),

  defineCase("exec: it returns when the command ends, while a server holds its output", async (fixture) => {
    const sandbox = await fixture.start();
    const result = await shell(sandbox, `${SERVER}; seq 50000; echo end >&2; exit 4`, { timeoutSec: 60 });
    const { exitCode, timedOut, stdout, stderr } = result;
    assert.deepEqual([exitCode, timedOut, stdout.split("\n").length, stderr], [4, false, 50_001, "end\n"]);
    assert.deepEqual(await sleepers(sandbox), ["950"]);
  }),
];
