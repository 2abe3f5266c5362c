import { stat } from "node:fs/promises";
import { join } from "node:path";
import { tokens } from "@benchgate/registry";
import { readFolder, readGate } from "@benchgate/store";
import {
  infrastructureError,
  SCHEMA_VERSION,
  usageError,
  existingPath,
  resolvePath,
  type GateOutput,
} from "@benchgate/task";
import { z } from "zod";
import type { Container } from "inversify";
import { withCall, type CallOptions } from "../container/call.js";
import { writeViews } from "../view/write.js";

export interface ViewOptions extends Omit<CallOptions, "config" | "trust"> {
  /** A job folder, the folder of a gate or an audit, or a parity folder. */
  path: string;
  /** The HTML file. The default is `report.html` in `path`. */
  output?: string;
  /** An earlier job or gate, to compare with task by task. */
  compare?: string;
  /** Files to export to. */
  junit?: string;
  csv?: string;
}

export const viewOutputSchema = z.object({
  schemaVersion: z.literal(SCHEMA_VERSION),
  kind: z.enum(["job", "gate", "audit", "parity"]).describe("What the folder holds"),
  trials: z.int(),
  report: z.string().describe("The HTML file"),
  junit: z.string().nullable(),
  csv: z.string().nullable(),
  notices: z.array(z.string()).describe("What the report lacks, such as the rest of an unfinished job"),
});
export type ViewOutput = z.infer<typeof viewOutputSchema>;

export async function view(instance: Container, options: ViewOptions): Promise<ViewOutput> {
  const cwd = instance.get(tokens.cwd);
  const dir = await existingFolder(cwd, options.path, "The path");
  const other =
    options.compare === undefined ? null : await existingFolder(cwd, options.compare, "--compare");
  const file = (path: string | undefined, flag: string): string | null =>
    path === undefined ? null : resolvePath(cwd, path, flag);
  const targets = {
    report: file(options.output, "-o") ?? join(dir, "report.html"),
    junit: file(options.junit, "--junit"),
    csv: file(options.csv, "--csv"),
  };
  const paths = [...Object.values(targets), join(dir, "result.json"), join(dir, "parity.json")];
  const twice = paths.find((path, index) => path !== null && paths.indexOf(path) !== index);
  if (twice)
    throw usageError("bad-argument", `${twice} would be written over. Give each output a file of its own.`);

  return withCall(instance, options, async (_call, { signal }) => {
    const folder = await readFolder(dir, signal);
    const earlier = other === null ? null : await readFolder(other, signal);
    const { kind, trials } = folder.results;
    if (earlier && (trials.length === 0 || earlier.results.trials.length === 0)) {
      const message = `${trials.length === 0 ? dir : String(other)} holds no trial to compare. --compare takes two jobs or gates.`;
      throw usageError("bad-argument", message);
    }
    const notices = await writeViews(folder, earlier, targets, signal);
    return { schemaVersion: SCHEMA_VERSION, kind, trials: trials.length, ...targets, notices };
  });
}

/** Writes `report.html` into a gate's folder, however the gate ended, and gives its path. */
export async function writeGateReport(output: GateOutput): Promise<string> {
  if (output.runDir === null)
    throw infrastructureError("no-run-folder", "The gate has no folder to hold a report. See its error.");
  const report = join(output.runDir, "report.html");
  await writeViews(await readGate(output, output.runDir), null, { report, junit: null, csv: null });
  return report;
}

async function existingFolder(cwd: string, given: string, name: string): Promise<string> {
  const path = await existingPath(cwd, given, name);
  if ((await stat(path)).isDirectory()) return path;
  throw usageError("bad-path", `${name} ${given} is a file. Give the folder that holds the results.`);
}
