import { mkdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { digestFile, digestOf, ifExists, messageOf, writeFileAtomic } from "@benchgate/task";
import { bundleWorkflowCode, DefaultLogger, makeTelemetryFilterString, Runtime } from "@temporalio/worker";

/** Temporal's SDK neither handles signals nor writes to the terminal. Its warnings become notices. */
export function installRuntime(notice: (message: string) => void): void {
  const logger = new DefaultLogger("WARN", ({ message, meta }) => {
    const error: unknown = meta?.error;
    notice(`Temporal: ${message}${error instanceof Error ? ` (${messageOf(error)})` : ""}`);
  });
  const filter = makeTelemetryFilterString({ core: "WARN", other: "ERROR" });
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
}

/** The workflows as Temporal's sandbox takes them. Bundling takes seconds, so the result is kept. */
export async function workflowCode(home: string): Promise<string> {
  // This module is built into `dist/chunks`.
  const workflowsPath = fileURLToPath(new URL("../workflows.js", import.meta.url));
  const sdk = createRequire(import.meta.url).resolve("@temporalio/worker/package.json");
  const digest = digestOf([await digestFile(workflowsPath), await digestFile(sdk)]);
  const file = join(home, "workflows", `${digest.slice(0, 32)}.js`);
  const kept = await ifExists(readFile(file, "utf8"));
  if (kept !== null) return kept;
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("ERROR") });
  await mkdir(dirname(file), { recursive: true });
  await writeFileAtomic(file, code);
  return code;
}
