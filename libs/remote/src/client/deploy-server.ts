import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "@benchgate/registry";
import { BenchgateError, infrastructureError, type EventListener } from "@benchgate/task";
import { z } from "zod";
import type { Reply, Request } from "../protocol.js";
import { tarOf } from "../ssh/archive.js";
import { isDrop } from "../ssh/failures.js";
import { type Login, prepareLogin, type SshOptions } from "../ssh/login.js";
import { LAST_FILE, launchScript, uploadScript } from "../ssh/scripts.js";
import { type Exchange, session } from "../ssh/session.js";
import { ownBuild, ownNode, type Upload } from "../ssh/uploads.js";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;
const PATIENCE_IN_TIMEOUTS = 10;

/** What `launchScript` prints if the server has no fit Node, or not this build. */
const lacksSchema = z.object({
  type: z.literal("lacks"),
  node: z.boolean(),
  build: z.boolean(),
  system: z.string(),
});

/** Runs this build's `remote.js` on a server. */
export class DeployServer {
  /** Whether `remote.js` may have got a request. */
  delivered = false;
  /** Whether a login has worked. Until then, a failure is no dropped connection. */
  private reached = false;

  private constructor(
    readonly login: Login,
    private readonly build: Upload,
    private readonly services: Services,
    private readonly onEvent: EventListener,
  ) {}

  /** The key is in a file only while `work` runs. */
  static async use<T>(
    options: SshOptions,
    services: Services,
    onEvent: EventListener,
    work: (server: DeployServer) => Promise<T>,
  ): Promise<T> {
    const privateDir = await mkdtemp(join(tmpdir(), "benchgate-ssh-"));
    try {
      const login = await prepareLogin(options, services, privateDir);
      return await work(new DeployServer(login, ownBuild(), services, onEvent));
    } finally {
      await rm(privateDir, { recursive: true, force: true });
    }
  }

  /** Sends one request, after any upload that it needs. `take` gets replies until it gives an answer. A failure on the server is thrown here. */
  async ask<T>(
    request: Request,
    signal: AbortSignal,
    take: (reply: Reply) => Promise<T | undefined> | T | undefined,
  ): Promise<T> {
    const exchange: Exchange<{ answer: T } | z.infer<typeof lacksSchema>> = {
      script: launchScript(this.build.name),
      input: () => {
        this.reached = this.delivered = true;
        // The server sends five heartbeats in each time-out, so that a few may be lost.
        return [JSON.stringify({ ...request, heartbeatMs: (this.login.timeoutSec * 1000) / 5 })];
      },
      take: async (message) => {
        const lacks = lacksSchema.safeParse(message).data;
        if (lacks) return lacks;
        const reply = message as Reply;
        const answer = await take(reply);
        if (reply.type !== "failure") return answer === undefined ? undefined : { answer };
        throw new BenchgateError(reply.failure.owner, reply.failure.kind, reply.failure.message);
      },
    };
    for (let uploaded = false; ; uploaded = true) {
      const ending = await session(this.login, signal, exchange);
      if ("answer" in ending) return ending.answer;
      this.delivered = false;
      if (ending.node) {
        const node = uploaded ? null : await ownNode(this.services, ending.system, signal);
        if (!node) throw this.noNode(ending.system);
        await this.upload(node, `Node ${process.version}`, signal);
      }
      if (ending.build && uploaded) {
        const message = `The build that was sent to ${this.login.label} is damaged. Delete benchgate's builds folder there.`;
        throw infrastructureError("server-failed", message);
      }
      if (ending.build) await this.upload(this.build, "this build of benchgate", signal);
    }
  }

  /** Tries `work` again after a dropped connection. It calls `progressed` to say that the connection is good again. */
  async persist<T>(work: (progressed: () => void) => Promise<T>, signal: AbortSignal): Promise<T> {
    const patienceSec = this.login.timeoutSec * PATIENCE_IN_TIMEOUTS;
    let outage: { since: number; pauseMs: number } | undefined;
    for (;;) {
      try {
        return await work(() => (outage = undefined));
      } catch (error) {
        if (!this.reached || !isDrop(error)) throw error;
        if (!outage) this.notice(`The connection to ${this.login.label} dropped. Connecting again.`);
        outage ??= { since: performance.now(), pauseMs: FIRST_PAUSE_MS };
        if (performance.now() - outage.since > patienceSec * 1000) {
          const message = `The connection was lost, and did not come back in ${patienceSec} s. ${error.message}`;
          throw infrastructureError("ssh-lost", message, error);
        }
        await sleep(outage.pauseMs, undefined, { signal }).catch(() => signal.throwIfAborted());
        outage.pauseMs = Math.min(outage.pauseMs * 2, LONGEST_PAUSE_MS);
      }
    }
  }

  private async upload({ name, entries }: Upload, what: string, signal: AbortSignal): Promise<void> {
    this.notice(`Uploading ${what} to ${this.login.label}.`);
    const all = [...entries, { path: LAST_FILE, text: "" }].map((entry) => ({
      ...entry,
      path: join(name, entry.path),
    }));
    await session(this.login, signal, {
      script: uploadScript(name),
      input: () => tarOf(all),
      take: () => true,
    });
  }

  /** These notices are about the connection and not the gate, so they stay out of its result. */
  private notice(message: string): void {
    this.onEvent({ type: "notice", message });
  }

  private noNode(system: string): Error {
    return infrastructureError(
      "node-unavailable",
      `${this.login.label} (${system}) has no Node 20.19, 22.13 or later, and this machine's ` +
        `(${process.platform} ${process.arch}) does not run there. Install one as /usr/local/bin/node.`,
    );
  }
}
