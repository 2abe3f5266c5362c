import { type Socket, isIP } from "node:net";
import { z } from "zod";
import type { Target } from "../proxy/policy.js";
import type { EgressProxy, Locator, TargetLocation } from "../proxy/proxy.js";

const MAX_LINE_BYTES = 4096;
/** A stopped forwarder never answers. */
const ANSWER_MS = 5000;
const UNKNOWN: TargetLocation = { is: "outside", addresses: [] };

/** Any process of the sandbox may send these. */
const messageSchema = z.discriminatedUnion("is", [
  z.object({ is: z.literal("main") }),
  z.object({ is: z.literal("lookup"), name: z.string() }),
  z.object({ is: z.enum(["connected", "closed"]), id: z.number() }),
  z.object({ is: z.literal("outside"), id: z.number(), addresses: z.array(z.string().refine(isIP)) }),
]);

/** The host's end of the control socket of one sandbox's forwarder. It outlasts the forwarder's restarts. */
export class ForwarderControl implements Locator {
  /** Called whenever the forwarder ends. */
  onEnded: (() => void) | undefined;
  /** The forwarder's first connection, which lasts as long as it does. */
  private main: Socket | null = null;
  private readonly questions = new Map<number, (answer: TargetLocation) => void>();
  private asked = 0;

  constructor(private readonly proxy: EgressProxy | null) {}

  readonly accept = (connection: Socket): void => {
    let received = Buffer.alloc(0);
    const onEnd = (): void => void connection.destroy();
    const onData = (chunk: Buffer): void => {
      received = Buffer.concat([received, chunk]);
      const end = received.indexOf("\n");
      if (end < 0 && received.length <= MAX_LINE_BYTES) return;
      connection.off("data", onData).off("end", onEnd).pause();
      connection.unshift(received.subarray(end + 1));
      if (end < 0 || !this.take(received.subarray(0, end).toString(), connection)) connection.destroy();
    };
    connection.on("data", onData).on("end", onEnd);
  };

  locate(target: Target, ended: AbortSignal): Promise<TargetLocation> {
    return this.ask({ host: target.host, port: target.port }, ended);
  }

  /** Resolves once the forwarder has acted on all that it was told, or `onEnded` has been called. */
  async roundTrip(): Promise<void> {
    await this.ask({}, AbortSignal.timeout(ANSWER_MS));
  }

  /** Tells the forwarder what the present phase changes for it. */
  announcePhase(): void {
    if (this.proxy) this.main?.write(`${JSON.stringify({ takesAddresses: this.proxy.takesAddresses })}\n`);
  }

  private ask(question: Partial<Target>, ended: AbortSignal): Promise<TargetLocation> {
    const { main } = this;
    if (!main || main.writableNeedDrain) return Promise.resolve(UNKNOWN);
    const id = ++this.asked;
    main.write(`${JSON.stringify({ id, ...question })}\n`);
    ended.addEventListener("abort", () => this.settle(id, { is: "closed" }));
    return new Promise((resolve) => this.questions.set(id, resolve));
  }

  /** Acts on a connection's first line. False if the connection can be closed. */
  private take(line: string, connection: Socket): boolean {
    const message = parseMessage(line);
    if (!message) return false;
    if (message.is === "main") return this.hold(connection);
    if (message.is === "lookup") {
      void this.proxy?.lookUp(message.name).then((found) => connection.resume().end(JSON.stringify(found)));
      return this.proxy !== null;
    }
    if (message.is === "connected") return this.settle(message.id, { is: "connected", socket: connection });
    this.settle(message.id, message.is === "outside" ? message : { is: "closed" });
    return false;
  }

  private hold(connection: Socket): boolean {
    if (this.main) return false;
    this.main = connection.resume().on("end", () => connection.destroy());
    connection.on("close", () => {
      this.main = null;
      for (const id of this.questions.keys()) this.settle(id, { is: "closed" });
      this.onEnded?.();
    });
    this.announcePhase();
    return true;
  }

  private settle(id: number, answer: TargetLocation): boolean {
    this.questions.get(id)?.(answer);
    return this.questions.delete(id);
  }
}

function parseMessage(line: string): z.infer<typeof messageSchema> | null {
  try {
    return messageSchema.parse(JSON.parse(line));
  } catch {
    return null;
  }
}
