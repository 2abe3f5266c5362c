import { randomUUID } from "node:crypto";
import { appendFile, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unpackArchive } from "@benchgate/downloads";
import { GateProgress } from "@benchgate/gate";
import type { CallControl } from "@benchgate/runner";
import {
  infrastructureError,
  messageOf,
  toFailure,
  writeJsonAtomic,
  type BenchgateEvent,
  type GateOutput,
} from "@benchgate/task";
import { UUID, type GateRequest } from "../protocol.js";
import type { RemoteGateCall, SentCall } from "../calls.js";
import type { DeployServer } from "./deploy-server.js";

const GRACE_IN_TIMEOUTS = 4;

/** The client's end of one gate on a server: it starts the gate, follows its events, and fetches its folder. */
export class RemoteGate {
  /** Names the gate in requests, so that one which is sent again starts no second gate. */
  readonly id = randomUUID();
  readonly progress: GateProgress;
  readonly #pr: number | null;
  readonly #sha: string;
  /** How many bytes of the gate's log have arrived. */
  #offset = 0;
  /** Whether the server has said how the gate ended. */
  #ended = false;

  constructor(
    { pr, sha = "", dryRun = false }: RemoteGateCall,
    private readonly home: string,
    private readonly control: CallControl,
  ) {
    this.#pr = pr !== undefined && Number.isSafeInteger(pr) ? pr : null;
    this.#sha = sha.toLowerCase();
    this.progress = new GateProgress({ runId: this.id, pr: this.#pr, headSha: null, dryRun });
  }

  async run(server: DeployServer, sent: SentCall<RemoteGateCall>): Promise<GateOutput> {
    const { signal } = this.control;
    const { label, timeoutSec } = server.login;
    const grace = afterGrace(signal, timeoutSec * GRACE_IN_TIMEOUTS);
    let output: GateOutput;
    try {
      output = await this.#follow(server, sent, signal).catch((error: unknown) => {
        if (!signal.aborted || !server.delivered || this.#ended) throw error;
        return this.#follow(server, sent, grace);
      });
    } catch (error) {
      output = this.progress.endedBy(toFailure(error));
      if (!this.#ended) {
        const message = `The gate may still be running on ${label}. A newer gate of the same pull request stops it.`;
        if (server.delivered) this.#notice(output, message);
        return output;
      }
      if (!this.progress.started) return output;
    }
    if (output.dryRun) return output;
    await this.#fetch(server, output.runId, grace).catch((error: unknown) => {
      this.#notice(output, `The job folder could not be fetched from ${label}. ${messageOf(error)}`);
    });
    return output;
  }

  async store(output: GateOutput): Promise<GateOutput> {
    const stored = { ...output, runDir: this.#folderOf(output.runId) };
    try {
      await mkdir(stored.runDir, { recursive: true });
      await writeJsonAtomic(join(stored.runDir, "result.json"), stored);
      return stored;
    } catch (error) {
      this.#notice(output, `The result could not be stored: ${messageOf(error)}`);
      return { ...output, runDir: null };
    }
  }

  /** Refuses any result but this gate's own. */
  accept(id: string, output: GateOutput): GateOutput {
    const { runId, pr, headSha, error } = output;
    const { started } = this.progress;
    const sameCommit = headSha === null || headSha.startsWith(this.#sha);
    const sameRun = started ? runId === started.runId && headSha === started.headSha : error !== null;
    if (id === this.id && UUID.test(runId) && pr === this.#pr && sameCommit && sameRun) return output;
    throw infrastructureError(
      "result-foreign",
      `The server's result is not this gate's: it is of run ${runId}, pull request ${pr ?? "none"} and commit ${headSha ?? "none"}. Run again.`,
    );
  }

  #follow(server: DeployServer, sent: SentCall<RemoteGateCall>, until: AbortSignal): Promise<GateOutput> {
    const { signal } = this.control;
    return server.persist((progressed) => {
      const request: GateRequest = {
        type: "gate",
        id: this.id,
        start: this.#offset === 0 && !signal.aborted ? sent : undefined,
        offset: this.#offset,
        stop: signal.aborted ? toFailure(signal.reason) : undefined,
      };
      return server.ask(request, until, (reply) => {
        progressed();
        if ("offset" in reply) this.#offset = reply.offset ?? this.#offset;
        if (reply.type === "event") this.#pass(reply.event);
        this.#ended = reply.type === "result" || reply.type === "failure";
        return reply.type === "result" ? this.accept(reply.id, reply.output) : undefined;
      });
    }, until);
  }

  async #fetch(server: DeployServer, runId: string, signal: AbortSignal): Promise<void> {
    const folder = this.#folderOf(runId);
    const archive = join(folder, "..", `${this.id}.tar.gz`);
    await mkdir(folder, { recursive: true });
    try {
      await server.persist(async () => {
        await writeFile(archive, "");
        await server.ask({ type: "fetch", runId }, signal, async (reply) => {
          if (reply.type === "piece") await appendFile(archive, reply.base64, "base64");
          return reply.type === "fetched" || undefined;
        });
      }, signal);
      await unpackArchive(archive, folder);
    } finally {
      await rm(archive, { force: true });
    }
  }

  #pass(event: BenchgateEvent): void {
    // The run's id becomes the name of a folder here.
    if (event.type === "gate-started" && !UUID.test(event.runId)) return;
    this.progress.add(event);
    this.control.onEvent(event);
  }

  #notice(output: GateOutput, message: string): void {
    output.notices.push(message);
    this.control.onEvent({ type: "notice", message });
  }

  #folderOf(runId: string): string {
    return join(this.home, "runs", runId);
  }
}

/** Aborts some time after `signal`, so that a cancelled gate can still be stopped, and its last events read. */
function afterGrace(signal: AbortSignal, graceSec: number): AbortSignal {
  const controller = new AbortController();
  const message = `Interrupted, and the server did not confirm the stop in ${graceSec} s.`;
  const abort = (): void => controller.abort(infrastructureError("interrupted", message));
  signal.addEventListener("abort", () => setTimeout(abort, graceSec * 1000).unref(), { once: true });
  return controller.signal;
}
