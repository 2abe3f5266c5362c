import { closeSync, openSync } from "node:fs";
import { type Socket, connect } from "node:net";
import { basename, dirname } from "node:path";
import { Readable } from "node:stream";
import { infrastructureError, messageOf, untilAborted } from "@benchgate/task";
import { z } from "zod";
import { pause } from "../api/api.js";
import { READ_RELAY, START_RELAY } from "./relay-program.js";
import type { Toolbox } from "./toolbox.js";
import { sendFile } from "./transfer.js";

const id = z.number();
const frameSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("listen"), path: z.string() }),
  z.object({ type: z.literal("open"), id, path: z.string() }),
  z.object({ type: z.literal("data"), id, data: z.string() }),
  z.object({ type: z.enum(["end", "close"]), id }),
]);
type Frame = z.infer<typeof frameSchema>;

const TASK = "connect to this machine's sockets";
/** Reading pauses, in either direction, while this much waits to be passed on. */
const HELD_BYTES = 4 * 1024 * 1024;
const MAX_CONNECTIONS = 1024;

/**
 * Lets a sandbox connect to Unix sockets of this machine, such as the gateway's. The bytes travel in calls to
 * Daytona's daemon, so it needs no network in the sandbox and no open port here.
 */
export class Relay {
  private readonly dir: string;
  /** The host's socket for each path in the sandbox. Nothing else can be reached. */
  private readonly offers = new Map<string, { source: string; ready: () => void }>();
  private readonly connections = new Map<number, Socket>();
  private readonly closed = new AbortController();
  /** Aborts once the relay has failed or been closed. */
  readonly lost: AbortSignal = this.closed.signal;
  private frames: Frame[] = [];
  private held = 0;
  private sent = 0;
  private sending = false;

  private constructor(private readonly toolbox: Toolbox) {
    this.dir = toolbox.newPath();
  }

  /** `nodes` are programs in the sandbox that may be Node. */
  static async start(toolbox: Toolbox, nodes: readonly string[], signal?: AbortSignal): Promise<Relay> {
    const relay = new Relay(toolbox);
    await toolbox.output({ task: TASK, ...START_RELAY, args: [relay.dir, ...nodes], signal });
    relay.readFrames().catch((error: unknown) => relay.close(error));
    return relay;
  }

  /** Resolves once `target` accepts connections for `source`. */
  async offer(source: string, target: string): Promise<void> {
    const listening = new Promise<void>((ready) => this.offers.set(target, { source, ready }));
    this.send({ type: "listen", path: target });
    await untilAborted(this.lost, () => listening);
  }

  /** Ends every connection, which is how this machine's servers learn of a failure. */
  close(cause: unknown = "the sandbox was removed"): void {
    const message = `The sandbox's connection to this machine is lost: ${messageOf(cause)}`;
    this.closed.abort(infrastructureError("channel-unavailable", message, cause));
    for (const socket of this.connections.values()) socket.destroy();
  }

  private async readFrames(): Promise<void> {
    const signal = this.lost;
    for (let count = 0; ;) {
      const args = [this.dir, String(count)];
      const text = await this.toolbox.output({ task: TASK, text: READ_RELAY, args, signal });
      const frames = z.array(frameSchema).parse(JSON.parse(text));
      if (frames.length > 0) count += 1;
      for (const frame of frames) this.receive(frame);
      const isBehind = (socket: Socket): boolean => socket.writableLength > HELD_BYTES;
      while ([...this.connections.values()].some(isBehind)) await pause(50, signal);
    }
  }

  private receive(frame: Frame): void {
    if (frame.type === "listen") this.offers.get(frame.path)?.ready();
    else if (frame.type === "open") this.open(frame.id, frame.path);
    else if (frame.type === "data") this.connections.get(frame.id)?.write(Buffer.from(frame.data, "base64"));
    else if (frame.type === "end") this.connections.get(frame.id)?.end();
    else this.connections.get(frame.id)?.destroySoon();
  }

  private open(id: number, path: string): void {
    const source = this.offers.get(path)?.source;
    if (source === undefined || this.connections.has(id) || this.connections.size >= MAX_CONNECTIONS) {
      this.send({ type: "close", id });
      return;
    }
    // A socket's address holds about 100 bytes, which the folder's own path may pass.
    const folder = openSync(dirname(source), "r");
    const socket = connect({ path: `/proc/self/fd/${folder}/${basename(source)}`, allowHalfOpen: true });
    this.connections.set(id, socket);
    socket.on("data", (bytes: Buffer) => {
      this.held += bytes.length;
      if (this.held > HELD_BYTES) socket.pause();
      this.send({ type: "data", id, data: bytes.toString("base64") });
    });
    socket.on("end", () => this.send({ type: "end", id })).on("error", () => undefined);
    socket.on("close", () => {
      closeSync(folder);
      this.connections.delete(id);
      this.send({ type: "close", id });
    });
  }

  private send(frame: Frame): void {
    if (this.lost.aborted) return;
    this.frames.push(frame);
    if (this.sending) return;
    this.sending = true;
    setImmediate(() => void this.flush().catch((error: unknown) => this.close(error)));
  }

  private async flush(): Promise<void> {
    while (this.frames.length > 0) {
      const bytes = Buffer.from(`${JSON.stringify(this.frames)}\n`);
      this.frames = [];
      this.held = 0;
      for (const socket of this.connections.values()) socket.resume();
      const path = `${this.dir}/in.${this.sent++}`;
      await sendFile(this.toolbox, path, () => Readable.from([bytes]), this.lost);
    }
    this.sending = false;
  }
}
