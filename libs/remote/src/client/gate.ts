import { appendFile, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unpackArchive } from "@benchgate/downloads";
import type { Services } from "@benchgate/registry";
import type { CallControl } from "@benchgate/runner";
import {
  infrastructureError,
  messageOf,
  toFailure,
  writeJsonAtomic,
  type BenchgateEvent,
  type GateOutput,
} from "@benchgate/task";
import type { GateRequest } from "../protocol.js";
import { noClone, type RemoteGateCall, type Sent } from "../sent.js";
import { DeployServer } from "../ssh/deploy-server.js";
import type { SshOptions } from "../ssh/login.js";
import { Heard } from "./heard.js";
import { answerTo } from "./replies.js";

const GRACE_IN_TIMEOUTS = 4;

/** Runs a gate on a server. Like one that runs here, it never rejects. */
export async function gateOnServer(
  options: RemoteGateCall,
  toSent: () => Promise<Sent<RemoteGateCall>>,
  ssh: SshOptions,
  services: Services,
  control: CallControl,
): Promise<GateOutput> {
  const gate = new RemoteGate(options, services, control);
  let output: GateOutput;
  try {
    if (options.repo === undefined && !options.upstream) throw noClone("is missing");
    const sent = await toSent();
    // How the request got there is no remark on the gate, so it stays out of the result.
    const onNotice = (message: string): void => control.onEvent({ type: "notice", message });
    output = await DeployServer.use(ssh, services, onNotice, (server) => gate.run(server, sent));
  } catch (error) {
    output = gate.heard.failed(toFailure(error));
  }
  return gate.store(output);
}

class RemoteGate {
  readonly heard: Heard;
  #offset = 0;
  /** Whether the server has said how the gate ended. */
  #ended = false;

  constructor(
    options: RemoteGateCall,
    private readonly services: Services,
    private readonly control: CallControl,
  ) {
    this.heard = new Heard(options);
  }

  async run(server: DeployServer, sent: Sent<RemoteGateCall>): Promise<GateOutput> {
    const { signal } = this.control;
    const grace = afterGrace(signal, server.timeoutSec * GRACE_IN_TIMEOUTS);
    let output: GateOutput;
    try {
      output = await this.#follow(server, sent, signal).catch((error: unknown) => {
        if (!signal.aborted || !server.delivered || this.#ended) throw error;
        return this.#follow(server, sent, grace);
      });
    } catch (error) {
      output = this.heard.failed(toFailure(error));
      if (!this.#ended) {
        const message = `The gate may still be running on ${server.label}. A newer gate of the same pull request stops it.`;
        if (server.delivered) this.#notice(output, message);
        return output;
      }
      if (this.heard.runId === undefined) return output;
    }
    if (output.dryRun) return output;
    await this.#fetch(server, output.runId, grace).catch((error: unknown) => {
      this.#notice(output, `The job folder could not be fetched from ${server.label}. ${messageOf(error)}`);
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

  #follow(server: DeployServer, sent: Sent<RemoteGateCall>, until: AbortSignal): Promise<GateOutput> {
    const { signal } = this.control;
    return server.persist((progressed) => {
      const request: GateRequest = {
        type: "gate",
        id: this.heard.id,
        start: this.#offset === 0 && !signal.aborted ? sent : undefined,
        offset: this.#offset,
        stop: signal.aborted ? toFailure(signal.reason) : undefined,
      };
      return answerTo(server, request, until, (reply) => {
        progressed();
        if ("offset" in reply) this.#offset = reply.offset ?? this.#offset;
        if (reply.type === "event") this.#pass(reply.event);
        this.#ended = reply.type === "result" || reply.type === "failure";
        return reply.type === "result" ? this.heard.accept(reply.id, reply.output) : undefined;
      });
    }, until);
  }

  async #fetch(server: DeployServer, runId: string, signal: AbortSignal): Promise<void> {
    const folder = this.#folderOf(runId);
    const archive = join(folder, "..", `${this.heard.id}.tar.gz`);
    await mkdir(folder, { recursive: true });
    try {
      await server.persist(async () => {
        await writeFile(archive, "");
        await answerTo(server, { type: "fetch", runId }, signal, async (reply) => {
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
    this.heard.add(event);
    this.control.onEvent(event);
  }

  #notice(output: GateOutput, message: string): void {
    output.notices.push(message);
    this.control.onEvent({ type: "notice", message });
  }

  #folderOf(runId: string): string {
    return join(this.services.home, "runs", runId);
  }
}

/** Aborts some time after `signal`, so that a cancelled gate can still be stopped and heard out. */
function afterGrace(signal: AbortSignal, graceSec: number): AbortSignal {
  const controller = new AbortController();
  const message = `Interrupted, and the server did not confirm the stop in ${graceSec} s.`;
  const start = (): void =>
    void setTimeout(
      () => controller.abort(infrastructureError("interrupted", message)),
      graceSec * 1000,
    ).unref();
  signal.addEventListener("abort", start, { once: true });
  return controller.signal;
}
