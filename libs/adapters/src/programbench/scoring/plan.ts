import { readFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { SuiteStepFailure, type SuitePlan, type SuiteWorkspace } from "@benchgate/kit";
import type { VerifierContext } from "@benchgate/registry";
import { type Limits, type Variables, taskError } from "@benchgate/task";
import type { Branch, Instance } from "../benchmark/instance.js";
import { WORKSPACE, compile, installRerunPlugin } from "./build.js";
import { type ScoringOptions, parallelism } from "./options.js";
import { prepareBranch } from "./prepare-branch.js";
import { type Report, readReport } from "./report.js";
import { ENABLE_RERUNS } from "./reruns.js";

const REPORT = `${WORKSPACE}/eval/results.xml`;
const MAX_REPORT_MB = 256;
/** A control's submission. It builds a program that only fails, so that every branch runs. */
const STAND_IN = {
  name: "stand_in",
  script: `echo 'printf "#!/bin/sh\\nexit 1\\n" >executable; chmod +x executable' >compile.sh`,
  timeoutSec: 20,
};

export interface Suite extends Branch {
  /** Its archive on the host. */
  blob: string;
}

export interface SavedReport extends Report {
  /** On the host. */
  path: string;
}

type Finish = (online: SuiteWorkspace) => Promise<void>;
type Attempt = SavedReport | SuiteStepFailure;

/** ProgramBench 1.2.5's way to build and test one submission. */
export class Plan implements SuitePlan<Suite, SavedReport> {
  readonly workdir = WORKSPACE;
  readonly shell = ["bash", "-lc"];
  readonly cpus: number;
  readonly concurrency: number;
  readonly maxSubmissionMb: number;
  readonly limits: Limits;
  readonly env: Variables;

  /** The build sets these two. */
  executableHash: string | null = null;
  reruns = false;

  constructor(
    private readonly instance: Instance,
    readonly suites: readonly Suite[],
    options: ScoringOptions,
    private readonly context: Pick<VerifierContext, "logsDir" | "isControl">,
  ) {
    ({ cpus: this.cpus, branchWorkers: this.concurrency } = parallelism(options));
    this.maxSubmissionMb = options.maxSubmissionMb;
    // A limit of all the CPUs holds nothing back, and some providers would warn that they cannot enforce it.
    this.limits = {
      cpus: this.cpus < availableParallelism() ? this.cpus : null,
      memoryMb: null,
      storageMb: null,
    };
    this.env = { PYTEST_ADDOPTS: "--max-worker-restart=4", PYTEST_XDIST_AUTO_NUM_WORKERS: String(this.cpus) };
  }

  async build(workspace: SuiteWorkspace, stage: () => Promise<void>): Promise<Finish | null> {
    const stageWork = async (): Promise<void> => {
      await stage();
      if (this.context.isControl) await workspace.require(STAND_IN);
    };
    this.executableHash = await compile(workspace, stageWork, this.instance.cleanHashes);
    this.reruns = await installRerunPlugin(workspace, { offline: true });
    if (this.reruns) return null;
    return async (online) => {
      this.reruns = await installRerunPlugin(online, { offline: false });
    };
  }

  async attempt(workspace: SuiteWorkspace, suite: Suite, earlier: readonly Attempt[]): Promise<SavedReport> {
    const unreadable = `Cannot unpack the test blob ${suite.blob}. Replace it with a sound tar.gz.`;
    await workspace.unpack(suite.blob, (why) => taskError("bad-blob", `${unreadable}\n${why}`));
    await prepareBranch(workspace, this);
    await workspace.run({
      name: "run_tests",
      script: `${this.reruns ? ENABLE_RERUNS : ""}chmod +x eval/run.sh && ./eval/run.sh`,
      env: earlier.some(hasCrashes) ? { PYTEST_XDIST_AUTO_NUM_WORKERS: "1" } : {},
      timeoutSec: 3600,
    });
    const path = join(this.context.logsDir, "reports", `${suite.name}.${earlier.length + 1}.xml`);
    return fetchReport(workspace, suite, path);
  }

  retries([first, second]: readonly Attempt[]): boolean {
    return second === undefined && (first instanceof SuiteStepFailure || hasCrashes(first));
  }
}

/** The report with the most cases that did not crash, the earlier one in a tie. With no report, the last failure. */
export function bestOf(attempts: readonly Attempt[]): Attempt {
  return attempts.reduce((best, next) => {
    if (best instanceof SuiteStepFailure) return next;
    return !(next instanceof SuiteStepFailure) && next.survived > best.survived ? next : best;
  });
}

function hasCrashes(attempt: Attempt | undefined): boolean {
  return attempt !== undefined && !(attempt instanceof SuiteStepFailure) && attempt.crashed > 0;
}

async function fetchReport(workspace: SuiteWorkspace, { name }: Suite, path: string): Promise<SavedReport> {
  const found = await workspace.fetch(REPORT, path, MAX_REPORT_MB * 1024 ** 2);
  if (found === "nothing" || found === "folder") {
    throw new SuiteStepFailure("results_read_failed", `eval/run.sh left no file ${REPORT}.`);
  }
  if (found === "file") return { ...(await readReport(await readFile(path), name)), path };
  const unreadable = found === "other" ? "it is not a regular file" : `it is over ${MAX_REPORT_MB} MB`;
  return { rows: { unreadable }, crashed: 0, survived: 0, path: REPORT };
}
