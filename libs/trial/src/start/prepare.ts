import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { shellCommand } from "@benchgate/kit";
import type { Sandbox, Upload } from "@benchgate/registry";
import { ifExists, runBlocking, tailOf, taskError, type Healthcheck, type Task } from "@benchgate/task";
import type { EnvironmentSource } from "../spec/environment-source.js";

/** Uploads the environment's files to a started sandbox, and waits for its health check. */
export async function prepareSandbox(
  sandbox: Sandbox,
  source: EnvironmentSource,
  signal: AbortSignal,
): Promise<void> {
  const { healthcheck } = source.settings;
  if (source.uploadsFolder) await uploadToWorkdir(sandbox, source.folder, signal);
  if (healthcheck)
    await awaitHealth(sandbox, healthcheck, { table: "environment.healthcheck", user: null }, signal);
}

export async function uploadToWorkdir(sandbox: Sandbox, source: string, signal: AbortSignal): Promise<void> {
  const entries = (await ifExists(runBlocking(() => readdirSync(source, { withFileTypes: true })))) ?? [];
  // One upload for each entry leaves the working folder's own mode and owner as the image has them.
  const items = entries.map((entry): Upload => ({
    kind: entry.isDirectory() ? "folder" : "file",
    source: join(source, entry.name),
    target: posix.join(sandbox.workdir, entry.name),
  }));
  if (items.length > 0) await sandbox.upload(items, signal);
}

export async function awaitHealth(
  sandbox: Sandbox,
  check: Healthcheck,
  { table, user }: { table: string; user: string | null },
  signal: AbortSignal,
): Promise<void> {
  const graceEnds = performance.now() + check.startPeriodSec * 1000;
  for (let failures = 0; ;) {
    const starting = performance.now() < graceEnds;
    const result = await sandbox.exec({
      command: shellCommand(check.command),
      user,
      timeoutSec: check.timeoutSec,
      signal,
    });
    if (result.exitCode === 0) return;
    if (!starting && ++failures >= check.retries) {
      const ending = result.timedOut
        ? `ran over ${check.timeoutSec} s`
        : `exited with ${String(result.exitCode)}`;
      const message = `The health check ${JSON.stringify(check.command)} failed ${failures} times in a row, and last ${ending}. Mend it, or give it more time in [${table}].`;
      throw taskError("healthcheck-failed", `${message}\n${tailOf(result.stdout + result.stderr)}`.trimEnd());
    }
    await sleep(1000 * (starting ? check.startIntervalSec : check.intervalSec), undefined, { signal });
  }
}

/** Agents take their skills from this folder. Without it they would be scored on a different task. */
export async function requireSkills(sandbox: Sandbox, task: Task, signal: AbortSignal): Promise<void> {
  const { skillsDir } = task.environment;
  if (skillsDir === null) return;
  const { exitCode } = await sandbox.exec({ command: ["sh", "-c", 'test -d "$1"', "sh", skillsDir], signal });
  if (exitCode === 0) return;
  const message = `[environment].skills_dir names ${skillsDir}, which is not a folder in the image. COPY the skills there in the Dockerfile.`;
  throw taskError("skills-missing", message);
}
