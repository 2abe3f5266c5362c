import {
  codeOf,
  infrastructureError,
  isBenchgateError,
  messageOf,
  noteSchema,
  usageError,
} from "@benchgate/task";
import { z } from "zod";
import { bindMethods } from "../bind-methods.js";
import type { Definition, Kind, Plugin } from "../plugin.js";
import { kinds, nouns } from "../registry.js";

/** The file and line of the plugin's own code at which an error arose, if that is known. */
export type Locate = (error: unknown) => string | null;

export const method = z.custom((value) => typeof value === "function", "Give a function");

/** What each kind's `create` must give. Nothing checks the types of JavaScript, or of a plugin that we compile. */
const PARTS: Record<Kind, z.ZodType> = {
  agents: z.object({ version: z.string(), free: z.boolean().optional(), run: method }),
  adapters: z.object({ open: method }),
  sandboxes: z.object({
    capabilities: z.object({ networkModes: z.array(z.string()) }),
    ...{ probe: method, image: method, start: method, removeSnapshot: method, removeRun: method },
  }),
  verifiers: z.object({ verify: method }),
  checks: z.object({ severity: z.enum(["error", "warning"]), run: method }),
  stages: z.object({
    paid: z.boolean(),
    run: method,
    appliesTo: method.optional(),
    runUnpaid: method.optional(),
  }),
};

/** What some of their methods must give. A score is checked by the trial, whoever gives it. */
const RESULTS: Partial<Record<`${Kind}.${string}`, z.ZodType>> = {
  "agents.run": z.object({ marks: z.array(noteSchema) }).optional(),
  "adapters.open": z.object({ version: z.string(), instances: z.array(z.string()), convert: method }),
  "verifiers.headline": z.record(z.string(), z.number()),
  "checks.run": z.array(
    z.strictObject({ message: z.string(), file: z.string().optional(), line: z.int().optional() }),
  ),
};

/** The same plugin, whose parts are checked, and whose unexplained errors say where they come from. */
export function guarded(plugin: Plugin, locate: Locate = () => null): Plugin {
  const guard = (kind: Kind, definition: Definition<object>): Definition<object> => {
    const subject = `The ${nouns[kind]} "${definition.name}" of the plugin "${plugin.name}"`;
    const { name, aliases, description, options, rules } = definition;
    return {
      ...{ name, aliases, description, options, rules },
      async create(services, parsed) {
        const part = await definition.create(services, parsed);
        const { error } = PARTS[kind].safeParse(part);
        if (error)
          throw usageError(
            "plugin-failed",
            `${subject} is malformed. Mend what its create gives.\n${z.prettifyError(error)}`,
          );
        return watched(part, kind, subject, locate);
      },
    };
  };
  const parts = kinds.map((kind) => [kind, plugin[kind]?.map((definition) => guard(kind, definition))]);
  return { ...plugin, ...Object.fromEntries(parts) } as Plugin;
}

function watched(part: object, kind: Kind, subject: string, locate: Locate): object {
  const failure = (what: string, cause?: unknown): Error =>
    infrastructureError("plugin-failed", `${subject} ${what}`, cause);
  return bindMethods(part, (work, name) => (...parameters) => {
    const check = (result: unknown): unknown => {
      const error = RESULTS[`${kind}.${name}`]?.safeParse(result).error;
      if (!error) return result;
      throw failure(`gave a malformed result from ${name}. Mend the plugin.\n${z.prettifyError(error)}`);
    };
    const explain = (error: unknown): never => {
      if (isBenchgateError(error) || codeOf(error) === "ENOSPC" || parameters.some(isAborted)) throw error;
      const place = locate(error);
      throw failure(`failed in ${name}${place ? `, at ${place}` : ""}: ${messageOf(error)}`, error);
    };
    try {
      const result = work(...parameters);
      return result instanceof Promise ? result.then(check, explain) : check(result);
    } catch (error) {
      return explain(error);
    }
  });
}

/** A signal's reason has to get through as it is. */
function isAborted(parameter: unknown): boolean {
  const { signal = parameter } = Object(parameter) as { signal?: unknown };
  return signal instanceof AbortSignal && signal.aborted;
}
