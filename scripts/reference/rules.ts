import { FORMAT_RULES } from "@benchgate/task";
import { createPart } from "@benchgate/testing";
import { probes } from "../../libs/audit/src/probes/index.js";
import { builtIns } from "./built-ins.js";
import { code, plain, table } from "./markdown.js";

/** Checks and probes describe themselves. The reader of tasks has only its rules' severities. */
const FORMAT_MEANINGS: Record<keyof typeof FORMAT_RULES, string> = {
  "file-missing": "A required file is absent, or `.harborignore` leaves out `test.sh` or `solve.sh`",
  "file-not-regular": "A folder, pipe, socket or device is where a file should be",
  "file-too-large": "A file that benchgate parses is over [its limit](input.md#limits)",
  "file-unreadable": "A file's permissions forbid reading it, or its name is not UTF-8",
  "file-encoding": "A text file is neither UTF-8 nor UTF-16 with a byte-order mark",
  "link-outside": "A link is absolute, or leads out of the task's folder",
  "link-loop": "Links lead to each other",
  "toml-syntax": "`task.toml` is not TOML, or is [nested too deep](input.md#limits)",
  "invalid-value": "A value has the wrong type or range, is ambiguous, or is missing",
  "dockerignore-invalid": "A line of `.dockerignore` is not a pattern",
  "compose-invalid": "A Compose file is not YAML, has a wrong value, or names a missing or outside path",
  unsupported: "The task uses a [feature that is refused](tasks.md#what-is-refused)",
  "unknown-key": "The format has no such key, so it sets nothing",
  "misplaced-key": "The key belongs in another table, so it sets nothing",
  "verifier-unknown": "The task names a verifier that no loaded plugin adds, so it cannot be scored",
  "no-effect": "A key or file does nothing where it is, in Harbor too",
  "harbor-differs": "benchgate reads a file or value that Harbor refuses or reads otherwise",
  "instruction-empty": "`instruction.md` holds nothing but canary comments",
  "solution-missing": "There is no `solution/solve.sh`, and the task does not declare `no_oracle`",
  "link-not-uploaded": "A link leads out of `tests/` or `solution/`, so it is broken in the sandbox",
};

const HEADER = ["Rule", "Severity", "Means"];

export function formatRulesReference(): string {
  const rules = Object.keys(FORMAT_RULES) as (keyof typeof FORMAT_RULES)[];
  return table(
    HEADER,
    rules.map((rule) => [code(rule), FORMAT_RULES[rule], FORMAT_MEANINGS[rule]]),
  );
}

export async function checksReference(): Promise<string> {
  const rows = builtIns
    .filter(({ kind }) => kind === "checks")
    .map(async ({ definition: { name, description } }) => {
      const { severity } = await createPart("checks", { name });
      return [code(name), severity, plain(description)];
    });
  return table(HEADER, await Promise.all(rows));
}

const SEVERITY_OF_PROBES = {
  harness: "stopped by benchgate",
  sandbox: "warning",
  tests: "warning",
  outputs: "error",
};

export function probesReference(): string {
  return table(
    ["Rule", "A win is", "The agent"],
    probes.map(({ name, kind, does }) => [code(name), SEVERITY_OF_PROBES[kind], plain(does)]),
  );
}
