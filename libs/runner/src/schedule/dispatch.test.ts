import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Admission } from "./admission.js";
import { Builds } from "./builds.js";
import { dispatch } from "./dispatch.js";

const spec = (dir, { cpus = null, memoryMb = null, group = null } = {}) => ({
  reading: {
    dir,
    task: { environment: { limits: { cpus, memoryMb } }, verifier: {}, steps: [] },
  },
  group,
});

/** Trials end and builds finish only when the test says so. */
function start(specs, capacity, slowBuilds = []) {
  const running = new Map();
  const [started, built, finishBuild] = [[], [], new Map()];
  const images = ({ reading: { dir } }) => {
    built.push(dir);
    return slowBuilds.includes(dir) ? new Promise((done) => finishBuild.set(dir, done)) : Promise.resolve([]);
  };
  const done = dispatch(specs, {
    admission: new Admission({ cpus: Infinity, memoryMb: Infinity, ...capacity }),
    builds: new Builds({ images }, capacity.slots, new AbortController().signal),
    ahead: capacity.slots,
    resourcesOf({ reading }) {
      const { cpus, memoryMb } = reading.task.environment.limits;
      return { cpus: cpus ?? 0, memoryMb: memoryMb ?? 0 };
    },
    groupsOf: ({ group }) => (group ? [group] : []),
    needsImage: () => true,
    stopped: () => false,
    async run(each, ticket) {
      started.push(each);
      await new Promise((end) => running.set(each, end));
      running.delete(each);
      ticket.release();
    },
  });
  const names = async () => (await tick(), [...running.keys()].map(({ reading }) => reading.dir));
  return { done, running, started, built, finishBuild, names };
}

describe("the scheduler", () => {
  it("runs other tasks while an image builds, and builds it once", async () => {
    const job = start(
      ["slow", "slow", "slow", "slow", "slow", "a", "b"].map((dir) => spec(dir)),
      { slots: 2 },
      ["slow"],
    );
    expect(await job.names()).toEqual(["a", "b"]);
    job.finishBuild.get("slow")();
    for (const end of job.running.values()) end();
    expect([await job.names(), job.built]).toEqual([
      ["slow", "slow"],
      ["slow", "a", "b"],
    ]);
  });

  it("builds only a few images ahead, even where a provider's limit leaves slots free", async () => {
    const group = { group: "anthropic", limit: 1 };
    const job = start(
      Array.from({ length: 200 }, (_, n) => spec(`t${n}`, { group })),
      { slots: 4 },
    );
    expect(await job.names()).toEqual(["t0"]);
    expect(job.built.length).toBeLessThan(10);
  });

  it("lets other agents pass a provider that is at its limit", async () => {
    const group = { group: "anthropic", limit: 1 };
    const job = start([...Array.from({ length: 50 }, () => spec("limited", { group })), spec("free")], {
      slots: 4,
    });
    expect((await job.names()).sort()).toEqual(["free", "limited"]);
  });

  it("lets nothing overtake a large trial, and runs one too large for the machine alone", async () => {
    const specs = [spec("small", { cpus: 1 }), spec("huge", { cpus: 64 }), spec("next", { cpus: 1 })];
    const job = start(specs, { slots: 4, cpus: 4 });
    expect(await job.names()).toEqual(["small"]);
    job.running.get(specs[0])();
    expect(await job.names()).toEqual(["huge"]);
  });

  it("frees a finished trial's slot at once, and its memory only when its sandbox is gone", async () => {
    const admission = new Admission({ slots: 1, cpus: 1, memoryMb: 10 });
    const admitted = [];
    const ask = (memoryMb) =>
      admission.acquire({ cpus: 1, memoryMb, groups: [] }).then((t) => (admitted.push(memoryMb), t));
    const first = await ask(6);
    const second = ask(4);
    void ask(5);
    first.finish();
    (await second).release();
    await tick();
    expect(admitted).toEqual([6, 4]);
    first.release();
    await tick();
    expect(admitted).toEqual([6, 4, 5]);
  });

  it("runs each trial once, and never passes a limit", async () => {
    const groups = [null, { group: "a", limit: 1 }, { group: "b", limit: 2 }];
    const trials = fc.array(
      fc.record({
        cpus: fc.constantFrom(null, 0.5, 1, 3),
        memoryMb: fc.constantFrom(null, 512, 4096),
        group: fc.constantFrom(...groups),
      }),
      { minLength: 1, maxLength: 30 },
    );
    const property = fc.asyncProperty(trials, fc.infiniteStream(fc.nat()), async (drawn, picks) => {
      const specs = drawn.map((each, n) => spec(`t${n % 5}`, each));
      const job = start(specs, { slots: 4, cpus: 3, memoryMb: 4096 });
      for (let left = specs.length; left > 0; left--) {
        await tick();
        const now = [...job.running.keys()];
        const sum = (key) =>
          now.reduce((total, { reading }) => total + reading.task.environment.limits[key], 0);
        const over = groups.filter((g) => g && now.filter(({ group }) => group === g).length > g.limit);
        expect([now.length > 0, now.length <= 4, sum("cpus") <= 3, sum("memoryMb") <= 4096, over]).toEqual([
          true,
          true,
          true,
          true,
          [],
        ]);
        job.running.get(now[picks.next().value % now.length])();
      }
      await job.done;
      expect([job.started.length, new Set(job.started).size]).toEqual([specs.length, specs.length]);
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });
});
