import { createReadStream } from "node:fs";
import type { DownloadResult, ExecRequest, Sandbox } from "@benchgate/registry";
import { infrastructureError, tailOf, type Variables } from "@benchgate/task";

const UNPACK_TIMEOUT_SEC = 300;

/** A script to run in a workspace. */
export interface SuiteStep {
  name: string;
  script: string;
  timeoutSec: number;
  env?: Variables;
  stdin?: string;
}

/** How a step went. */
export interface SuiteStepRecord {
  name: string;
  script: string;
  seconds: number;
  /** The end of stdout, then the end of stderr. */
  output: string;
  /** Null after a time-out. */
  exitCode: number | null;
}

/** Ends a build, or an attempt at a suite, in a way that the benchmark's rules give a score. */
export class SuiteStepFailure extends Error {
  constructor(
    readonly code: string,
    details: string,
  ) {
    super(details);
  }
}

/** The working folder of one fresh sandbox. Every step run in it is added to `log`. */
export class SuiteWorkspace {
  constructor(
    private readonly sandbox: Sandbox,
    private readonly settings: Pick<ExecRequest, "env" | "user" | "signal"> & { shell: readonly string[] },
    private readonly log: SuiteStepRecord[],
  ) {}

  /** A step that fails is an ordinary result. */
  async run({ name, script, timeoutSec, env, stdin }: SuiteStep): Promise<SuiteStepRecord> {
    const { shell, ...common } = this.settings;
    const start = performance.now();
    const { stdout, stderr, exitCode } = await this.sandbox.exec({
      ...common,
      command: [...shell, script],
      env: { ...common.env, ...env },
      stdin,
      timeoutSec,
    });
    const seconds = (performance.now() - start) / 1000;
    const record = { name, script, seconds, output: stdout + stderr, exitCode };
    this.log.push(record);
    return record;
  }

  /** Gives the step's output, or throws a `SuiteStepFailure` with the code `NAME_failed`. */
  async require(step: SuiteStep): Promise<string> {
    const { exitCode, output } = await this.run(step);
    if (exitCode === 0) return output;
    const details = exitCode === null ? `${output}\nIt did not end within ${step.timeoutSec} s.` : output;
    throw new SuiteStepFailure(`${step.name}_failed`, details.trim());
  }

  /** Unpacks a tar.gz of the host over the folder. The sandbox's own `tar` does it, so any link is safe. */
  async unpack(archive: string, errorFor: (why: string) => Error): Promise<void> {
    const { user, signal } = this.settings;
    const stdin = createReadStream(archive);
    const { exitCode, stderr } = await this.sandbox
      .exec({ command: ["tar", "-xzf", "-"], stdin, user, signal, timeoutSec: UNPACK_TIMEOUT_SEC })
      .finally(() => stdin.destroy());
    if (exitCode === null) {
      const message = `Unpacking ${archive} took over ${UNPACK_TIMEOUT_SEC} s. Run again when the machine is less busy.`;
      throw infrastructureError("unpack-timeout", message);
    }
    if (exitCode !== 0) throw errorFor(tailOf(stderr) || `tar exited with ${exitCode}`);
  }

  /** Copies one regular file to the host. No command's output is involved. */
  async fetch(
    source: string,
    target: string,
    maxBytes: number,
  ): Promise<DownloadResult["found"] | "too-large"> {
    const { found, omitted } = await this.sandbox.download({
      source,
      target,
      skip: (path) => path !== "",
      maxFileBytes: maxBytes,
      maxTotalBytes: maxBytes,
      maxFiles: 1,
      oversize: "skip",
      signal: this.settings.signal,
    });
    return found === "file" && omitted.length > 0 ? "too-large" : found;
  }
}
