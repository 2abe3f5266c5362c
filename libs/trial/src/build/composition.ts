import { posix, resolve } from "node:path";
import type { SandboxProvider, Services } from "@benchgate/registry";
import {
  composeRefusals,
  describeFinding,
  readCompose,
  taskError,
  usageError,
  type Compose,
  type Note,
} from "@benchgate/task";
import type { EnvironmentSource } from "../spec/environment-source.js";
import type { RunSettings } from "../spec/spec.js";

/** An environment's Compose file as one run reads it. */
export interface Composition extends Compose {
  /** The task's folder, to which its paths are relative. */
  dir: string;
  /** False if it only changes `main`, in ways that any provider can give. */
  needsGroup: boolean;
  warnings: Note[];
}

/** `hostVariables` are those that the run may see. A run whose `allowed` is a list may read no others. */
export async function compositionOf(
  { folder, settings }: EnvironmentSource,
  provider: SandboxProvider,
  hostVariables: Services["env"],
  allowed: RunSettings["variables"],
): Promise<Composition | null> {
  if (!settings.compose) return null;
  const { file } = settings.compose;
  const dir = resolve(folder, posix.relative(posix.dirname(file), "."));
  const { compose, summary, findings } = await readCompose(dir, file, settings, hostVariables);

  // Judged again here, because variables can give a file other paths than it seemed to have.
  const refused = allowed === "all" ? [] : composeRefusals(summary, allowed);
  if (refused.length > 0) throw taskError("compose-not-allowed", refused.map(describeFinding).join("\n"));
  const unset = summary.variables.filter(({ name }) => hostVariables[name] === undefined);
  const missing = unset.find(({ need }) => need === "required");
  if (missing) {
    const message = `${missing.file}:${missing.line} needs the variable ${missing.name}, which is not set. Export it.`;
    throw usageError("variable-missing", message);
  }
  const warnings = unset
    .filter(({ need }) => need === "wanted")
    .map((use) => ({
      kind: "variable-unset",
      message: `${use.file}:${use.line} reads the variable ${use.name}, which is not set.`,
    }));
  if (!compose) {
    const errors = findings.filter(({ severity }) => severity === "error").map(describeFinding);
    throw taskError("task-invalid", [...errors, ...warnings.map(({ message }) => message)].join("\n"));
  }

  const need = groupNeed(compose);
  if (need !== null && !provider.openGroup) {
    const message = `${file} has ${need}, which this sandbox provider cannot give. Run it with -e docker.`;
    throw usageError("unsupported", message);
  }
  return { ...compose, dir, needsGroup: need !== null, warnings };
}

function groupNeed({ main, sides, networks }: Compose): string | null {
  if (sides.length > 0) return `side services (${sides.map(({ name }) => name).join(", ")})`;
  if (main.mounts.length > 0) return "volumes";
  if (networks.every(({ internal }) => internal)) return "a network of its own";
  const settings = Object.keys(main.settings);
  return settings.length > 0 ? `container settings (${settings.join(", ")})` : null;
}

/** Every name that leads to a service, if there is more than `main`. */
export function neighboursIn(compose: Compose | null): string[] {
  const services = compose?.sides.length ? [compose.main, ...compose.sides] : [];
  return [...new Set(services.flatMap(({ networks }) => networks.flatMap(({ names }) => names)))];
}
