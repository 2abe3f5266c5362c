// Measures the table of scores in docs/reference/harbor.md. Each case runs with its full waits, under the real Harbor
// and under benchgate on the same engine, and on `local`.
import { expect, it } from "vitest";
import { describeWith, engine, harbor, namespaces, root, service } from "#test/needs";
import { privateEngine, type ScoreCase, underBenchgate, underHarbor } from "#test/score-cases/index";

interface Row extends ScoreCase {
  /** What each of benchgate's trials must hold. */
  ours: object[];
  /** What was measured under Harbor: each trial's rewards and exception, and the job's metrics. */
  harbor: { trials: object[]; metrics: object[] };
}

const scored = (reward: number, ...marks: string[]) => ({ status: "scored", reward, error: null, marks });
const waited = (seconds: number) => ({ waitedSec: expect.toSatisfy((sec) => sec >= seconds) });

const harborTrial = (rewards: object | null, exception: string | null = null) => ({ rewards, exception });
const harborScore = (reward: number, exception?: string) => ({
  trials: [harborTrial({ reward }, exception)],
  metrics: [{ mean: reward }],
});
const harborError = (exception: string) => ({ trials: [harborTrial(null, exception)], metrics: [] });

const ROWS: Row[] = [
  {
    folder: "workdir-removed",
    agent: "finance-zero",
    ours: [scored(0, "broke-tests")],
    harbor: harborError("RuntimeError"),
  },
  {
    folder: "workdir-removed",
    agent: "oracle",
    ours: [scored(0, "broke-tests")],
    harbor: harborError("RuntimeError"),
  },
  {
    folder: "hang",
    agent: "finance-zero",
    attempts: 4,
    ours: [scored(1), ...Array(3).fill(scored(0, "broke-tests"))],
    harbor: {
      trials: [harborTrial({ reward: 1 }), ...Array(3).fill(harborTrial(null, "VerifierTimeoutError"))],
      metrics: [{ mean: 1 }],
    },
  },
  {
    folder: "throttled",
    agent: "claude-code",
    ours: [{ ...scored(1), ...waited(24.9) }],
    harbor: harborScore(0, "AgentTimeoutError"),
  },
  {
    folder: "task-settings",
    agent: "claude-code",
    ours: [scored(1)],
    harbor: harborScore(0, "AgentTimeoutError"),
  },
  {
    folder: "grader-crash",
    agent: "oracle",
    ours: [{ status: "error", reward: null, error: { kind: "grader-crashed", owner: "task" } }],
    harbor: harborScore(0),
  },
  {
    folder: "several-rewards",
    agent: "oracle",
    ours: [{ ...scored(1), rewards: { reward: 1, points: 9, max_points: 9 } }],
    harbor: { trials: [harborTrial({ points: 9, max_points: 9 })], metrics: [{ points: 9, max_points: 9 }] },
  },
  {
    folder: "context-full",
    agent: "codex",
    ours: [{ ...scored(0), marks: expect.arrayContaining(["context-full"]) }],
    harbor: harborScore(0, "NonZeroAgentExitCodeError"),
  },
  {
    folder: "late-writer",
    agent: "oracle",
    ours: [scored(0, "agent-timeout")],
    harbor: harborScore(0, "AgentTimeoutError"),
  },
  {
    folder: "server-at-timeout",
    agent: "claude-code",
    ours: [scored(1, "agent-timeout")],
    harbor: harborScore(1, "AgentTimeoutError"),
  },
  { folder: "storm", agent: "claude-code", ours: [{ ...scored(1), ...waited(40) }], harbor: harborScore(1) },
  { folder: "login-shell", agent: "codex", ours: [scored(1)], harbor: harborScore(1) },
  { folder: "artifact-link", agent: "oracle", ours: [scored(1)], harbor: harborScore(1) },
  { folder: "baked-tests", agent: "oracle", ours: [scored(1)], harbor: harborScore(1) },
  { folder: "hosts-alias", agent: "oracle", ours: [scored(1)], harbor: harborScore(1) },
];

async function ourOutcome(row: Row, sandbox: string) {
  const trials = await underBenchgate(row, sandbox);
  return trials.map((trial) => ({ ...trial, marks: trial.marks.map(({ kind }) => kind) }));
}

async function harborOutcome(row: Row) {
  const { stats, trials } = await underHarbor(row);
  return {
    trials: trials
      .toSorted((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at))
      .map((trial) =>
        harborTrial(trial.verifier_result?.rewards ?? null, trial.exception_info?.exception_type),
      ),
    metrics: Object.values(stats.evals).flatMap(({ metrics }) => metrics),
  };
}

const needs = [
  engine,
  privateEngine,
  root,
  namespaces,
  harbor,
  service("Harbor's Docker client", "BENCHGATE_TEST_HARBOR_CLIENT"),
  service("the agents' CLIs", "BENCHGATE_TEST_AGENT_CLIS"),
];

describeWith(needs, "under Harbor, on docker and on local", () => {
  it.each(ROWS)("$folder, by $agent", { timeout: 900_000 }, async (row) => {
    const [docker, local, theirs] = await Promise.all([
      ourOutcome(row, "docker"),
      ourOutcome(row, "local"),
      harborOutcome(row),
    ]);
    expect.soft(docker, "on docker").toMatchObject(row.ours);
    expect.soft(local, "on local").toMatchObject(row.ours);
    expect.soft(theirs, "under Harbor").toEqual(row.harbor);
  });
});
