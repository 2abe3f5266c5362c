import { mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Config } from "@benchgate/config";
import { applyRules, type Linted, type Linter } from "@benchgate/lint";
import type { Registry, Services } from "@benchgate/registry";
import {
  freeStageFindings,
  chooseAgent,
  toJobTask,
  displayPath,
  type Audited,
  type CallControl,
  type JobTask,
  type Runs,
  type VariableAccess,
} from "@benchgate/runner";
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
import type { RunSettings } from "@benchgate/trial";
import type { Auditor } from "./auditor.js";
import { noMutants } from "./examine.js";
import { hoistUniversal } from "./findings.js";

interface AuditRequest {
  taskDirs: readonly string[];
  cwd: string;
  config: Config;
  /** The file that `config` came from. */
  configFile?: string;
  repositoryRoot: string;
  /** Some of the tasks are other people's. All then run as such. */
  foreign: boolean;
}

type Result = AuditOutput["tasks"][number];

/** The `audit` command: audits of tasks on disk, in a run of their own. */
export class FolderAudits {
  constructor(
    private readonly linter: Linter,
    private readonly auditor: Auditor,
    private readonly runs: Runs,
    private readonly variables: VariableAccess,
    private readonly registry: Registry,
    private readonly services: Services,
  ) {}

  /** Lints each task, and audits every one that loads. One task's failure does not stop the others. */
  async run(request: AuditRequest, control: CallControl): Promise<AuditOutput> {
    const { taskDirs, cwd, config, repositoryRoot, foreign } = request;
    const linted = await this.linter.lintFolders(taskDirs, config, repositoryRoot);
    const agents = [await chooseAgent("oracle", config, this.registry)];
    const asking = linted.map((reading) => ({ path: displayPath(cwd, reading.dir), reading, foreign }));
    const { visible } = await this.variables.grant(asking, { agents, config }, control);

    const output = await this.runs.with(control, async (run) => {
      const runDir = join(this.services.home, "runs", run.id);
      const settings: RunSettings = {
        runId: run.id,
        scratchDir: run.scratchDir,
        ledger: join(run.scratchDir, LEDGER_FILE),
        config,
        repositoryRoot,
        foreign,
        variables: foreign ? visible : "all",
      };
      const sandbox = linted.some(({ task }) => task) ? await run.prepare(config, foreign) : config.sandbox;
      const dir = join(runDir, "audit");
      const audit = (task: JobTask): Promise<Audited> =>
        this.auditor.audit({ task, known: [], settings, sandbox, dir }, control, run.scheduler);
      const judged = await Promise.all(
        asking.map(async ({ reading, path }) => {
          const result = await auditOne(reading, path, audit, config);
          return { findings: result.findings, audit: result, task: reading.task };
        }),
      );
      const [findings, tasks] = [hoistUniversal(judged, config), judged.map(({ audit }) => audit)];
      const configuration = configurationOf(request.configFile);
      return { schemaVersion: SCHEMA_VERSION, configuration, runDir, findings, tasks } satisfies AuditOutput;
    });
    await mkdir(output.runDir, { recursive: true });
    await writeJsonAtomic(join(output.runDir, "result.json"), output);
    return output;
  }
}

async function auditOne(
  linted: Linted,
  path: string,
  runAudit: (task: JobTask) => Promise<Audited>,
  config: Config,
): Promise<Result> {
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
    const jobTask = await toJobTask(path, { dir, task, findings: [] });
    const { audit, findings, freeTrials } = await runAudit(jobTask);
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
