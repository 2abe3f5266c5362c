import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { CallControl, Fleet, Runs } from "@benchgate/runner";
import { SCHEMA_VERSION, usageError, writeJsonAtomic, type ParityOutput } from "@benchgate/task";
import type { Scorer } from "../score/scorer.js";
import { Comparer } from "./comparer.js";
import type { ParityRequest } from "./request.js";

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
    const ok =
      comparisons.length === total &&
      outcomes.includes("agree") &&
      !outcomes.includes("differ") &&
      !outcomes.includes("error");
    const record = join(dir, "parity.json");
    const output: ParityOutput = {
      schemaVersion: SCHEMA_VERSION,
      adapter: conversion.adapter,
      version,
      record,
      configuration: request.configuration,
      ok,
      total,
      comparisons,
    };
    await writeJsonAtomic(record, output);
    return output;
  }
}
