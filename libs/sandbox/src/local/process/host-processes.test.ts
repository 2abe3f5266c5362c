import { expect, it } from "vitest";
import { stopThenKill } from "./host-processes.js";

/** Over the kernel's highest PID, so no signal reaches anything. */
const NO_PID = 2 ** 22 + 1;

it("lets the event loop turn while two slow kills alternate", async () => {
  let passes = 0;
  let passesAtNextTurn = Infinity;
  const select = () => {
    if (++passes === 10) setImmediate(() => (passesAtNextTurn = passes));
    // As a busy machine's /proc does, it takes longer than the pause between two passes.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    return [{ pid: NO_PID, ticks: 0, canRun: true }];
  };
  await Promise.all([stopThenKill(select), stopThenKill(select)]);
  expect(passesAtNextTurn).toBeLessThan(15);
});
