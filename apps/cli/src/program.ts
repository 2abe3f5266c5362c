import { addAudit } from "./commands/audit.js";
import { addCheck } from "./commands/check.js";
import { addCompletion } from "./commands/completion.js";
import { addConvert } from "./commands/convert.js";
import { addDoctor } from "./commands/doctor.js";
import { addGate } from "./commands/gate.js";
import { addInit } from "./commands/init.js";
import { addParity } from "./commands/parity.js";
import { addPlugins } from "./commands/plugins.js";
import { addPrune } from "./commands/prune.js";
import { addResume } from "./commands/resume.js";
import { addRun } from "./commands/run.js";
import { addScore } from "./commands/score.js";
import { addTrust } from "./commands/trust.js";
import { addView } from "./commands/view.js";
import { addWorker } from "./commands/worker.js";
import { repeated } from "./flags/arguments.js";
import { CliCommand } from "./flags/command.js";
import { withFleetFlags } from "./flags/fleet.js";

/** Every command and flag. It parses nothing yet. */
export function createProgram(version: string): CliCommand {
  const program = new CliCommand("benchgate")
    .description(
      "CI for AI-agent benchmarks: checks that a pull request's tasks are well-formed, solvable, hard and safe from cheating.",
    )
    .version(version)
    .showHelpAfterError("Add --help to see the options.")
    .examples("benchgate check tasks", "benchgate gate --pr 30", "benchgate run --help")
    .exitOverride();

  for (const add of [
    addGate,
    addCheck,
    addRun,
    addResume,
    addAudit,
    addView,
    addConvert,
    addScore,
    addParity,
    addWorker,
    addInit,
    addDoctor,
    addPrune,
    addPlugins,
    addTrust,
  ]) {
    const command = add(program);
    if (["run", "resume", "gate", "parity"].includes(command.name())) withFleetFlags(command);
    if (["run", "resume", "audit", "score"].includes(command.name())) command.variableOptions();
    if (command.options.some(({ long }) => long === "--config"))
      command.option(
        "--trust",
        "take this checkout's plugins, settings and tasks as your own, for this call",
      );
    command
      .option("--plugin <path-or-package>", "load a plugin; may be repeated", repeated)
      .option("--json", "print one JSON document; progress goes to standard error");
  }
  addCompletion(program);
  return program;
}
