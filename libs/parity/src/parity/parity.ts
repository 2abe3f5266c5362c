import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { CallControl, Fleet, Runs } from "@benchgate/runner";
import {
  configurationOf,
  SCHEMA_VERSION,
  usageError,
  writeJsonAtomic,
  type ParityOutput,
} from "@benchgate/task";
import type { Scorer } from "../score/scorer.js";
import { Comparer, type ParityRequest } from "./comparer.js";

/** Gives the same submissions to us and to upstream's evaluator, and compares every test. */
export class ParityRunner {
  constructor(
    private readonly runs: Runs,
    private readonly scorer: Scorer,
    private readonly fleet: Fleet | null,
  ) {}

  async run(request: ParityRequest, control: CallControl): Promise<ParityOutput> {
    const { conversion, dir } = request;
    const { upstream, version } = conversion.benchmark;
    if (!upstream)
      throw usageError(
        "unsupported",
        `The adapter ${conversion.adapter} has no upstream evaluator to compare with.`,
      );
    await mkdir(join(dir, "comparisons"), { recursive: true });
    const { total, comparisons } = await this.runs.with(control, (run) =>
      new Comparer(request, upstream, run.scratchDir, this.scorer, control).compareAll(this.fleet),
    );
    const outcomes = comparisons.map(({ outcome }) => outcome);
    const failed = outcomes.includes("differ") || outcomes.includes("error");
    const ok = comparisons.length === total && outcomes.includes("agree") && !failed;
    const record = join(dir, "parity.json");
    const output: ParityOutput = {
      schemaVersion: SCHEMA_VERSION,
      adapter: conversion.adapter,
      version,
      record,
      configuration: configurationOf(request.scoring.configFile),
      ok,
      total,
      comparisons,
    };
    await writeJsonAtomic(record, output);
    return output;
  }
}
