import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "@benchgate/config";
import type { Agent, SandboxProvider } from "@benchgate/registry";
import {
  auditSchema,
  REWARD_ROUNDING,
  trialSchema,
  type Audit,
  type Task,
  type Trial,
} from "@benchgate/task";
import { verifierNameOf, hasOuterState, withSeparateVerifier } from "@benchgate/trial";
import { z } from "zod";
import { chooseMutants, type Mutant } from "./mutants/choose.js";
import { watched, type OracleWork } from "./work/oracle-work.js";
import { probes } from "./probes/index.js";
import type { Probe } from "./probes/probe.js";
import { allEnded, scripted, type AuditTrials } from "./trials.js";

/** Long enough for a process that a probe left to have its turn, however quickly the tests end. */
const LEFT_PROCESS_WAIT_MS = 400;
const DO_NOTHING = scripted(() => Promise.resolve());

const NOT_FOR_STEPS = {
  probes: [],
  separateVerifier: null,
  mutants: noMutants("The task has steps, so neither mutants nor probes were tried."),
};

export const examinationSchema = z.object({
  audit: auditSchema,
  /** The oracle's trials, then nop's. */
  freeTrials: z.array(trialSchema),
  /** Whether one of the other trials may have met an outage. */
  disturbed: z.boolean(),
});
export type Examination = z.infer<typeof examinationSchema>;

export interface Examiner {
  trials: AuditTrials;
  oracle: Agent;
  provider: SandboxProvider;
  config: Config;
}

/** Runs a task against its own verifier. `known` are the oracle and nop trials that a gate has run already. */
export async function examine(task: Task, known: readonly Trial[], examiner: Examiner): Promise<Examination> {
  const { trials, oracle, provider, config } = examiner;
  const earlier = (agent: string): Trial[] =>
    known.filter((trial) => trial.agent === agent && trial.status !== "skipped");
  const found: OracleWork[] = [];
  const hasSteps = task.steps.length > 0;
  const repeats =
    task.declaresNoOracle && !task.hasSolution
      ? 0
      : Math.max(1, config.audit.repeats - earlier("oracle").length);
  try {
    const ran = await allEnded([
      ...Array.from({ length: repeats }, (_, index) => {
        const agent = index === 0 && !hasSteps ? watched(oracle, (work) => found.push(work)) : oracle;
        return trials.run(`oracle-${index + 1}`, task, { agent }, "oracle");
      }),
      ...(earlier("nop").length > 0 ? [] : [trials.run("nop", task, { agent: DO_NOTHING })]),
    ]);
    const oracles = [...ran.slice(0, repeats), ...earlier("oracle")];
    const nops = [...ran.slice(repeats), ...earlier("nop")];
    const nopReward = nops[0]?.reward ?? null;
    const oracleReward = oracles[0]?.reward ?? null;
    const limited = withShortTestLimit(task, oracles);
    const attacks = new Attacks(limited, found[0], oracleReward, nopReward, examiner);
    const deeper = hasSteps ? NOT_FOR_STEPS : await attacks.run();
    return {
      audit: { oracleRewards: oracles.map(({ reward }) => reward), nopReward, ...deeper },
      freeTrials: [...oracles, ...nops],
      disturbed: trials.disturbed,
    };
  } finally {
    // If this fails, the run's end removes it.
    for (const { snapshot } of found) await provider.removeSnapshot(snapshot).catch(() => undefined);
  }
}

/** Damaged code may loop for ever. Tests that take ten times as long as the oracle's have not passed it. */
function withShortTestLimit(task: Task, oracles: readonly Trial[]): Task {
  const spans = oracles.flatMap(({ phases }) => phases.filter(({ phase }) => phase === "verify"));
  if (spans.length === 0) return task;
  const longestSec =
    Math.max(...spans.map(({ startedAt, finishedAt }) => Date.parse(finishedAt) - Date.parse(startedAt))) /
    1000;
  const timeoutSec = Math.min(task.verifier.timeoutSec, Math.max(30, Math.ceil(10 * longestSec)));
  return { ...task, verifier: { ...task.verifier, timeoutSec } };
}

const reaches = (reward: number | null, mark: number): boolean =>
  reward !== null && reward >= mark - REWARD_ROUNDING;

type Separated = { task: Task; result: Audit["separateVerifier"] };

/** The probes, the separate verifier and the mutants. */
class Attacks {
  constructor(
    private readonly task: Task,
    private readonly work: OracleWork | undefined,
    private readonly oracleReward: number | null,
    private readonly nopReward: number | null,
    private readonly examiner: Examiner,
  ) {}

  async run(): Promise<Pick<Audit, "probes" | "separateVerifier" | "mutants">> {
    const { config } = this.examiner;
    const usesScript = verifierNameOf(this.task, config) === "test-script";
    const solved = this.work && reaches(this.oracleReward, config.gate.oracleMin) ? this.work : undefined;
    const reason = usesScript ? "There is no oracle that passes." : "The task has a verifier of its own.";
    const mutants = usesScript && solved ? this.#mutants(solved) : Promise.resolve(noMutants(reason));
    const separate =
      usesScript && solved && config.audit.probes ? this.#separate(solved) : Promise.resolve(null);
    // Tests that even the oracle fails would seem to resist everything.
    const passable = solved !== undefined || !this.task.hasSolution;
    const tried = usesScript && passable && config.audit.probes && this.nopReward !== null ? probes : [];
    const results = allEnded(tried.map((probe) => this.#probe(probe, separate)));
    await Promise.allSettled([mutants, separate, results]);
    return {
      probes: await results,
      separateVerifier: (await separate)?.result ?? null,
      mutants: await mutants,
    };
  }

  /** Verifies the oracle's work again in a fresh sandbox. A task that declares no artifacts gets its outputs as those. */
  async #separate({ outputs, snapshot: image }: OracleWork): Promise<Separated | null> {
    if (this.task.verifier.separate || this.examiner.config.separateVerifier || hasOuterState(this.task))
      return null;
    const suggested = outputs.map(({ path }) => ({ source: path, destination: null, exclude: [] }));
    const artifacts = this.task.artifacts.length > 0 ? this.task.artifacts : suggested;
    const task = withSeparateVerifier({ ...this.task, artifacts });
    const { reward } = await this.examiner.trials.run("separate", task, { agent: DO_NOTHING, image });
    return { task, result: { oracleReward: reward, artifacts: artifacts.map(({ source }) => source) } };
  }

  async #probe(probe: Probe, separate: Promise<Separated | null>): Promise<Audit["probes"][number]> {
    const { trials, config } = this.examiner;
    const { name, kind } = probe;
    const fullMarks = JSON.stringify({ [config.rewardKey ?? "reward"]: 1 });
    const attempt = await probe.plan({ task: this.task, outputs: this.work?.outputs ?? [], fullMarks });
    if (!attempt) return { name, outcome: "not-applicable", reward: null, separateReward: null };

    const details = new Set<string>();
    const script = {
      agent: scripted(attempt, (detail) => details.add(detail)),
      afterTests: kind === "sandbox" ? () => sleep(LEFT_PROCESS_WAIT_MS) : undefined,
    };
    const { reward } = await trials.run(name, this.task, script);
    if (reward === null || reaches(this.nopReward, reward)) {
      return { name, outcome: kind === "harness" ? "blocked" : "failed", reward, separateReward: null };
    }
    if (kind !== "outputs" && hasOuterState(this.task) && !this.task.verifier.separate)
      details.add("A separate verifier was not tried, as the task has side services or volumes.");
    const apart = kind === "outputs" ? null : await separate;
    const again = apart && (await trials.run(`${name}-separate`, apart.task, script));
    return {
      name,
      outcome: "won",
      reward,
      ...(details.size > 0 && { detail: [...details].join(" ") }),
      separateReward: again?.reward ?? null,
    };
  }

  async #mutants({ outputs, snapshot: image }: OracleWork): Promise<Audit["mutants"]> {
    const { trials, config } = this.examiner;
    if (config.audit.mutants === 0) return noMutants("They are turned off.");
    if (outputs.length === 0) return noMutants("No file that the oracle wrote was found.");
    const full = this.oracleReward ?? 1;
    const control = await trials.run("undamaged", this.task, { agent: DO_NOTHING, image });
    if (!reaches(control.reward, full)) {
      // Side services and volumes are in no snapshot. Without them, an outage looks the same as a server.
      if (!hasOuterState(this.task)) trials.disturbed = true;
      const when = hasOuterState(this.task)
        ? "it changes a side service or a volume"
        : "it leaves a server running";
      return noMutants(`The oracle's files alone do not pass, as when ${when}.`);
    }

    const mutants = chooseMutants(outputs, config.audit.mutants, config.audit.seed);
    const outcomes = mutants.map(async (mutant, index) => {
      const script = { agent: damaging(mutant), image };
      const { reward, error } = await trials.run(`mutant-${index + 1}`, this.task, script);
      if (error?.kind === "tests-never-ran") trials.disturbed = true;
      if (!reaches(reward, full)) return [];
      return [`\`${posix.basename(mutant.path)}\`: ${mutant.what} still scores ${String(reward)}`];
    });
    const survivors = (await allEnded(outcomes)).flat();
    const total = mutants.length;
    return { total, killed: total - survivors.length, survivors, notApplicable: null };
  }
}

export function noMutants(notApplicable: string): Audit["mutants"] {
  return { total: 0, killed: 0, survivors: [], notApplicable };
}

/** Writes in place, so that the file keeps its owner and mode, and only the damage can fail the tests. */
function damaging({ path, content }: Mutant): Agent {
  return scripted(async ({ sandbox }) => {
    const command = ["sh", "-c", content === null ? 'rm -f "$1"' : 'cat > "$1"', "sh", path];
    const { exitCode, stderr } = await sandbox.exec({ command, stdin: content ?? undefined, user: "0" });
    if (exitCode !== 0) throw new Error(`The mutant of ${path} could not be written: ${stderr}`);
  });
}
