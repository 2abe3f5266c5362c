import { configSchema } from "@benchgate/config";
import { jobFileSchema } from "@benchgate/job-file";
import { trustOutputSchema, viewOutputSchema } from "@benchgate/platform";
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
import { initOutputSchema } from "./init/write.js";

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
