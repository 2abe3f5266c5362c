import { configSchema } from "@benchgate/runner";
import {
  auditOutputSchema,
  checkOutputSchema,
  convertOutputSchema,
  doctorOutputSchema,
  errorOutputSchema,
  gateOutputSchema,
  parityOutputSchema,
  pluginsOutputSchema,
  pruneOutputSchema,
  runOutputSchema,
} from "@benchgate/task";
import { z } from "zod";
import { trustOutputSchema } from "./commands/trust.js";
import { viewOutputSchema } from "./commands/view.js";
import { jobFileSchema } from "./config/job-file.js";
import { initOutputSchema } from "./init/index.js";

/** The published JSON Schemas, by file name. Documents may gain fields, so only those of input files are closed. */
export function jsonSchemas(): Record<string, object> {
  const schemas = {
    check: checkOutputSchema,
    run: runOutputSchema,
    gate: gateOutputSchema,
    audit: auditOutputSchema,
    convert: convertOutputSchema,
    parity: parityOutputSchema,
    job: jobFileSchema,
    view: viewOutputSchema,
    init: initOutputSchema,
    doctor: doctorOutputSchema,
    plugins: pluginsOutputSchema,
    prune: pruneOutputSchema,
    trust: trustOutputSchema,
    error: errorOutputSchema,
    config: configSchema,
  };
  return Object.fromEntries(
    Object.entries(schemas).map(([name, schema]) => [
      `${name}.schema.json`,
      { title: `benchgate ${name}`, ...z.toJSONSchema(schema, { io: "input" }) },
    ]),
  );
}
