// Fills the manual's generated sections from the code. `npm run reference` writes them.
import { readFileSync } from "node:fs";
import type { Command } from "commander";
import { format, resolveConfig } from "prettier";
import { inputsReference, outputsReference } from "./action.js";
import { clearedByNop, errorsReference, neverRetried } from "./errors.js";
import { flagsReference } from "./flags.js";
import { checksReference, formatRulesReference, probesReference } from "./rules.js";
import {
  configurationReference,
  idleKeysReference,
  jobKeysReference,
  optionsReference,
  refusedKeysReference,
} from "./settings.js";

export const GENERATED = /<!-- generated: (.+?) -->.*?<!-- end -->/gs;

/** Markdown, by the name in a section's first comment. */
export async function generateSections(program: Command): Promise<Record<string, string>> {
  return {
    flags: flagsReference(program),
    configuration: configurationReference(),
    options: optionsReference(),
    "job keys": jobKeysReference(),
    "refused job keys": refusedKeysReference(),
    "idle job keys": idleKeysReference(),
    "format rules": formatRulesReference(),
    checks: await checksReference(),
    probes: probesReference(),
    "task errors": errorsReference("task", clearedByNop),
    "model errors": errorsReference("model", neverRetried),
    "trial errors": errorsReference("trial", neverRetried),
    "fleet errors": errorsReference("fleet"),
    "command errors": errorsReference("command"),
    "usage errors": errorsReference("usage"),
    "action inputs": inputsReference(),
    "action outputs": outputsReference(),
  };
}

/** The page as it should be. */
export async function refreshed(file: string, sections: Readonly<Record<string, string>>): Promise<string> {
  const text = readFileSync(file, "utf8").replace(
    GENERATED,
    (_, name: string) => `<!-- generated: ${name} -->\n\n${sections[name] ?? ""}\n\n<!-- end -->`,
  );
  return format(text, { ...(await resolveConfig(file)), filepath: file });
}
