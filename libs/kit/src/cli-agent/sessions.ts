import { createReadStream } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import type { AgentContext } from "@benchgate/registry";
import { asObject, tryParseJson, type JsonObject } from "../json/values.js";
import { CLI_HOME, type AgentCli } from "./cli.js";
import { Lines } from "./lines.js";
import type { TrajectoryWriter } from "./trajectory.js";

const MIB = 1024 ** 2;
const CAPS = { maxFileBytes: 64 * MIB, maxTotalBytes: 256 * MIB, maxFiles: 1000, oversize: "cut" } as const;

/** Copies the CLI's session files to `agent/sessions`, and adds what only they hold to the trajectory. */
export async function readSessions(
  { sessions }: AgentCli,
  context: AgentContext,
  trajectory: TrajectoryWriter,
): Promise<void> {
  if (!sessions) return;
  const target = join(context.logsDir, "sessions");
  const { found, files } = await context.sandbox.download({
    ...CAPS,
    source: posix.join(CLI_HOME, sessions.folder),
    target,
    skip: (path, isFolder) => !isFolder && !path.endsWith(".jsonl"),
  });
  if (found !== "folder" || files === 0) return;
  const entries = await readdir(target, { recursive: true, withFileTypes: true });
  const paths = entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  for (const path of paths.sort()) await sessions.read(recordsIn(path), trajectory);
}

async function* recordsIn(path: string): AsyncGenerator<JsonObject> {
  const lines = new Lines();
  for await (const chunk of createReadStream(path)) {
    for (const line of lines.take(chunk as Buffer)) yield asObject(tryParseJson(line));
  }
}
