import { appendFileSync, existsSync, openSync, readFileSync, realpathSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { wholeNumber, type Config } from "@benchgate/config";
import type { NamedConfig } from "@benchgate/gate";
import type { Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import {
  BenchgateError,
  codeOf,
  configurationOf,
  digestOf,
  infrastructureError,
  toFailure,
  writeFileAtomic,
  type BenchgateEvent,
  type DoctorOutput,
  type Failure,
  type GateOutput,
} from "@benchgate/task";
import type { LogLine } from "../protocol.js";
import { sentConfigOf, type RemoteCall, type RemoteGateCall, type SentCall } from "../calls.js";
import { adviceOn } from "./advice.js";
import { readEnvironmentFile } from "./environment.js";
import { gateFolder } from "./gate-folder.js";

const WATCH_MS = 200;
const OWN_LOCK_TIMEOUT_SEC = 30;
const QUEUE_TIMEOUT_SEC = 6 * 3600;

/** The server's own benchgate. `sent` is what the client's `--config` held. */
export interface ServerCommands {
  services: Services;
  gate(options: SentCall<RemoteGateCall>["options"] & CallControl, sent?: NamedConfig): Promise<GateOutput>;
  doctor(options: SentCall<RemoteCall>["options"] & CallControl, sent?: Config): Promise<DoctorOutput>;
}

/** Runs the gate `id` and logs it, unless another process has done so. Its locks last until the process ends. */
export async function runDetached(
  commands: ServerCommands,
  id: string,
  sent: SentCall<RemoteGateCall>,
  signal: AbortSignal,
): Promise<void> {
  const { home, locks } = commands.services;
  const folder = gateFolder(home, id);
  if (existsSync(folder.log)) return;
  await locks.acquire({ path: folder.lock, purpose: `gate ${id}`, timeoutSec: OWN_LOCK_TIMEOUT_SEC });
  const file = createOnce(folder.log);
  if (file === null) return;
  const log = (logged: LogLine): void => appendFileSync(file, `${JSON.stringify(logged)}\n`);
  log({ type: "started" });
  try {
    const stopped = AbortSignal.any([signal, await watchForStop(home, id, sent.options)]);
    const output = await queueAndGate(commands, sent, stopped, (event) => log({ type: "event", event }));
    log({ type: "result", id, output });
  } catch (error) {
    log({ type: "failure", failure: toFailure(error) });
  }
}

function createOnce(path: string): number | null {
  try {
    return openSync(path, "ax");
  } catch (error) {
    if (codeOf(error) === "EEXIST") return null;
    throw error;
  }
}

async function queueAndGate(
  commands: ServerCommands,
  sent: SentCall<RemoteGateCall>,
  signal: AbortSignal,
  onEvent: (event: BenchgateEvent) => void,
): Promise<GateOutput> {
  const { home, locks, env } = commands.services;
  const { pr, head = "", repo, upstream, dryRun, lockTimeoutSec = QUEUE_TIMEOUT_SEC } = sent.options;
  const config = await sentConfigOf(sent);
  const source = (upstream?.url ?? repo ?? "").replace(/(?<=:\/\/)[^/]*@/, "");
  if (!dryRun) {
    await locks.acquire({
      path: join(home, "locks", "server.lock"),
      purpose: `the gate of ${pr === undefined ? head : `pull request ${pr}`} of ${source}`,
      timeoutSec: wholeNumber("The lock's time-out", lockTimeoutSec, 0),
      signal,
      onWait: (holder) =>
        onEvent({ type: "notice", message: `Queued on the server, waiting for ${holder}.` }),
    });
  }
  const named = config && { config, configuration: configurationOf(sent.config?.name) };
  const output = await commands.gate({ ...sent.options, signal, onEvent }, named);
  for (const message of adviceOn(output, env, await readEnvironmentFile())) {
    output.notices.push(message);
    onEvent({ type: "notice", message });
  }
  return output;
}

/** Aborts when the client cancels, or a newer gate of the same pull request writes its id over ours. */
async function watchForStop(home: string, id: string, options: RemoteGateCall): Promise<AbortSignal> {
  const { stop } = gateFolder(home, id);
  const newest = existsSync(stop) ? null : newestFile(home, options);
  if (newest !== null) {
    await mkdir(dirname(newest), { recursive: true });
    await writeFileAtomic(newest, id);
  }
  const controller = new AbortController();
  const look = (): void => {
    if (existsSync(stop)) {
      const { owner, kind, message } = JSON.parse(readFileSync(stop, "utf8")) as Failure;
      controller.abort(new BenchgateError(owner, kind, message));
    } else if (newest !== null && existsSync(newest) && readFileSync(newest, "utf8") !== id) {
      const message = "A newer gate of the same pull request replaced this one.";
      controller.abort(infrastructureError("replaced", message));
    }
  };
  look();
  setInterval(look, WATCH_MS);
  return controller.signal;
}

function newestFile(
  home: string,
  { pr, dryRun, upstream, repo = "", remote }: RemoteGateCall,
): string | null {
  if (pr === undefined || dryRun) return null;
  const source = upstream?.url ?? [existsSync(repo) ? realpathSync(repo) : repo, remote];
  return join(home, "remote", "newest", digestOf([source, pr]));
}
