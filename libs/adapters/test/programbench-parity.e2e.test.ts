import { chmodSync, existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { tempFolder, writeFiles } from "#test/files";
import { describeWith, engine, long, service } from "#test/needs";
import { FIXTURE, docker, idOf, ownBenchmark, programbench, shell, upstreamData } from "./own-benchmark.js";
import { ownInstances, truncated } from "./own-instances.js";

const CLIENT = process.env.BENCHGATE_TEST_ENGINE_CLIENT;
const side = (passed, total) => ({ passed, total, reward: passed / total });
const agreement = (passed, total) => ({
  outcome: "agree",
  error: null,
  differences: [],
  ours: side(passed, total),
  upstream: side(passed, total),
});

/** A client for upstream that runs `lines` first. */
function client(lines) {
  const path = join(tempFolder({ docker: `#!/bin/sh\n${lines}\nexec ${CLIENT} "$@"\n` }), "docker");
  chmodSync(path, 0o755);
  return path;
}

describeWith(
  [engine, programbench, service("a client of the engine", "BENCHGATE_TEST_ENGINE_CLIENT")],
  "parity with programbench eval",
  () => {
    async function compare(instances, subject = {}, settings = {}) {
      const own = ownBenchmark(instances, settings);
      own.tagImages();
      return own.benchgate.parity({ ...own.adapter, run: "run", sandbox: "docker", ...subject });
    }

    it.each([
      ["correct", 3],
      ["incorrect", 0],
    ])("gives the fixture's %s submission %i of 6 on both sides", async (name, passed) => {
      const subject = {
        source: process.env.BENCHGATE_TEST_PROGRAMBENCH,
        run: join(upstreamData(), "test_runs", name),
      };
      expect(await compare({}, subject)).toMatchObject({
        ok: true,
        comparisons: [{ instance: FIXTURE, ...agreement(passed, 6) }],
      });
    });

    it.each(long ? Object.keys(ownInstances) : ["daemon", "failed-compile", "flaky", "repeated"])(
      "agrees on every test of %s",
      async (name) => {
        const { comparisons } = await compare({ [name]: ownInstances[name] });
        expect(comparisons).toMatchObject([agreement(...ownInstances[name].score)]);
      },
    );

    it("has no score on either side for truncated XML", async () => {
      expect(await compare({ truncated })).toMatchObject({
        ok: false,
        comparisons: [
          {
            outcome: "upstream-aborted",
            upstreamAborted: expect.stringContaining("xml_parse_error"),
            error: { kind: "report-malformed", owner: "task" },
          },
        ],
      });
    });

    const tiny = {
      branches: { a: shell({ succeeds: "./executable", greets: "./executable | grep hello" }) },
    };

    it("sweeps with the stub, and removes the image that it had to pull", async () => {
      // The engine reaches no registry, so this client tags where it is asked to pull.
      const pulling =
        client(`[ $1 = pull ] && exec ${CLIENT} tag ${process.env.BENCHGATE_TEST_CLEANROOM_IMAGE} $3
[ -z "$HF_TOKEN" ] || exit 1`);
      const own = ownBenchmark(
        { tiny },
        { env: { PROGRAMBENCH_DOCKER_EXECUTABLE: pulling, HF_TOKEN: "made-up" } },
      );
      const { comparisons } = await own.benchgate.parity({ ...own.adapter, sweep: true, sandbox: "docker" });
      expect(comparisons).toMatchObject([agreement(1, 2)]);
      expect(() => docker("image", "inspect", own.imageOf(idOf("tiny")))).toThrow();
    });

    it("reports a failed pull as our error", async () => {
      const own = ownBenchmark({ tiny });
      const { comparisons } = await own.benchgate.parity({ ...own.adapter, sweep: true, sandbox: "docker" });
      expect(comparisons).toMatchObject([{ outcome: "error", error: { kind: "pull-failed" } }]);
    });

    it("does not take a fault of the engine for an abort of upstream's", async () => {
      const env = { PROGRAMBENCH_DOCKER_EXECUTABLE: client("[ $1 = run ] && exit 125") };
      const { comparisons } = await compare({ tiny }, { sandbox: "local" }, { env });
      expect(comparisons).toMatchObject([{ outcome: "error", error: { kind: "evaluator-failed" } }]);
    });

    it("removes upstream's containers when it is interrupted", async () => {
      const marker = join(tempFolder(), "container");
      const stalling = client(`if [ $1 = exec ]; then
  echo $4 >${marker}.part && mv ${marker}.part ${marker}
  while kill -0 $PPID; do sleep 0.1; done; exit 1
fi`);
      const stop = new AbortController();
      const subject = { sandbox: "local", signal: stop.signal };
      const ended = compare({ tiny }, subject, { env: { PROGRAMBENCH_DOCKER_EXECUTABLE: stalling } });
      await vi.waitUntil(() => existsSync(marker), { timeout: 100_000 });
      const running = () => docker("ps", "--all", "--quiet", "--no-trunc");
      const container = readFileSync(marker, "utf8").trim();
      expect(running()).toContain(container);
      stop.abort();
      expect((await ended).comparisons).toEqual([]);
      expect(running()).not.toContain(container);
    });
  },
);

describeWith([programbench], "published ProgramBench results", () => {
  it("counts the same tests as upstream for all 200 instances", async () => {
    const { cwd, benchgate, adapter } = ownBenchmark({});
    const tasks = join(upstreamData(), "tasks");
    const statuses = ["passed", "failure", "passed", "skipped", "error", "not_run", "system_error"];
    for (const id of readdirSync(tasks).filter((name) => name !== FIXTURE)) {
      const { branches } = JSON.parse(readFileSync(join(tasks, id, "tests.json"), "utf8"));
      const all = { ...branches, withdrawn: { tests: ["old"] } };
      const test_results = Object.entries(all).flatMap(([branch, { tests }]) =>
        tests.map((name, index) => ({ name, branch, status: statuses[index % 7], extra: {} })),
      );
      const file = JSON.stringify({ test_results, test_branches: Object.keys(all) });
      writeFiles(cwd, { [`published/${id}/${id}.eval.json`]: file });
    }
    const source = process.env.BENCHGATE_TEST_PROGRAMBENCH;
    const { ok, comparisons } = await benchgate.parity({ ...adapter, source, published: "published" });
    expect(comparisons.filter(({ outcome }) => outcome !== "agree")).toEqual([]);
    expect([ok, comparisons.length]).toEqual([true, 200]);
    expect(comparisons.reduce((sum, { ours }) => sum + ours.total, 0)).toBe(247_444);
  });

  function rescore(file, env = {}) {
    const { cwd, benchgate, adapter } = ownBenchmark(
      { tiny: { branches: { a: shell({ one: "true" }) } } },
      { env },
    );
    writeFiles(cwd, { [`published/${idOf("tiny")}/x.eval.json`]: file });
    return benchgate.parity({ ...adapter, published: "published" });
  }

  it("names a result file that upstream would refuse", async () => {
    await expect(rescore('{"score": 1}')).rejects.toThrow(/x\.eval\.json.*score/);
  });

  it("says how to install the evaluator", async () => {
    await expect(rescore("{}", { PATH: tempFolder() })).rejects.toThrow("pipx install programbench==1.2.5");
  });

  it("refuses another release of the evaluator", async () => {
    const PATH = tempFolder({
      programbench: "#!/bin/sh\n",
      python: "#!/bin/sh\necho 1.3.0; echo /somewhere\n",
    });
    for (const name of readdirSync(PATH)) chmodSync(join(PATH, name), 0o755);
    await expect(rescore("{}", { PATH })).rejects.toThrow("is ProgramBench 1.3.0");
  });
});
