import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Config } from "@benchgate/config";
import { lintFolders, applyRules, type Linted } from "@benchgate/lint";
import { freeStageFindings, chooseAgent, toJobTask, displayPath, type RunContext } from "@benchgate/runner";
import { LEDGER_FILE } from "@benchgate/store";
import {
  configurationOf,
  hasErrors,
  SCHEMA_VERSION,
  toFailure,
  writeJsonAtomic,
  type Audit,
  type AuditOutput,
  type Finding,
} from "@benchgate/task";
import { Auditor } from "./auditor.js";
import { noMutants } from "./examine.js";
import { hoistUniversal } from "./findings.js";

export interface AuditRequest {
  taskDirs: readonly string[];
  cwd: string;
  config: Config;
  /** The file that `config` came from. */
  configFile?: string;
  repositoryRoot: string;
  /** Some of the tasks are other people's. All then run as such. */
  foreign?: boolean;
}

type Result = AuditOutput["tasks"][number];

/** Lints each task, and audits every one that loads. One task's failure does not stop the others. */
export async function runAudit(request: AuditRequest, context: RunContext): Promise<AuditOutput> {
  const { cwd, config, repositoryRoot, foreign = false } = request;
  const linted = await lintFolders(request, context.registry);
  const agents = [await chooseAgent("oracle", config, context.registry)];
  const asking = linted.map((reading) => ({ path: displayPath(cwd, reading.dir), reading, foreign }));
  const { visible } = await context.variables.grant(asking, { agents, config }, context);
  const runId = randomUUID();
  const runDir = join(context.services.home, "runs", runId);

  const output = await context.runs.with(
    context,
    async (run): Promise<AuditOutput> => {
      const settings = {
        runId,
        scratchDir: run.scratchDir,
        ledger: join(run.scratchDir, LEDGER_FILE),
        config,
        repositoryRoot,
        foreign,
        variables: foreign ? visible : ("all" as const),
      };
      const sandbox = linted.some(({ task }) => task) ? await run.prepare(config, foreign) : config.sandbox;
      const auditor = new Auditor(settings, sandbox, join(runDir, "audit"), context);
      const tasks = await Promise.all(
        linted.map((reading) => auditOne(reading, displayPath(cwd, reading.dir), auditor, config)),
      );
      const shared = linted.map(({ task }) => task !== null && auditor.shares(task));
      const findings = hoistUniversal(
        tasks.map((task, index) => ({
          findings: task.findings,
          audit: task,
          shared: shared[index] ?? false,
        })),
      );
      return {
        schemaVersion: SCHEMA_VERSION,
        configuration: configurationOf(request.configFile),
        runDir,
        findings,
        tasks,
      };
    },
    runId,
  );
  await mkdir(runDir, { recursive: true });
  await writeJsonAtomic(join(runDir, "result.json"), output);
  return output;
}

async function auditOne(linted: Linted, path: string, auditor: Auditor, config: Config): Promise<Result> {
  const { task, dir } = linted;
  const unaudited = (why: string): Audit => ({
    oracleRewards: [],
    nopReward: null,
    probes: [],
    separateVerifier: null,
    mutants: noMutants(why),
  });
  const resultOf = (audit: Audit, found: Finding[], error: Result["error"]): Result => {
    const settled = applyRules(found, task, config);
    const findings = [...linted.findings, ...settled.findings];
    return {
      name: basename(dir),
      path,
      ok: !error && !hasErrors(findings),
      findings,
      waived: [...linted.waived, ...settled.waived],
      error,
      ...audit,
    };
  };
  if (!task) return resultOf(unaudited("The task does not load."), [], null);
  try {
    const { audit, findings, freeTrials } = await auditor.audit(
      await toJobTask(path, { dir, task, findings: [] }),
    );
    // A flaky oracle has its own finding, so the best of its runs stands for it here.
    const best = freeTrials
      .filter(({ agent }) => agent === "oracle")
      .sort((a, b) => (b.reward ?? -Infinity) - (a.reward ?? -Infinity) || 0);
    const judged = [...best.slice(0, 1), ...freeTrials.filter(({ agent }) => agent === "nop")];
    return resultOf(audit, [...freeStageFindings(judged, config.gate), ...findings], null);
  } catch (error) {
    return resultOf(unaudited("The audit did not finish."), [], toFailure(error));
  }
}
