import { isIP, type Socket } from "node:net";
import { z } from "zod";
import type { Inside, Interceptor, Whereabouts } from "../proxy/inside.js";
import type { Target } from "../proxy/policy.js";

const MAX_LINE_BYTES = 4096;
/** A stopped forwarder never answers. */
const ANSWER_MS = 5000;
const UNKNOWN: Whereabouts = { is: "outside", addresses: [] };

/** Any process of the sandbox may send these. */
const messageSchema = z.discriminatedUnion("is", [
  z.object({ is: z.literal("lifeline") }),
  z.object({ is: z.literal("lookup"), name: z.string() }),
  z.object({ is: z.enum(["connected", "closed"]), id: z.number() }),
  z.object({ is: z.literal("outside"), id: z.number(), addresses: z.array(z.string().refine(isIP)) }),
]);

/** Our end of what one sandbox's forwarder says, also after it was started again. */
export class ForwarderControl implements Inside {
  /** Called whenever the forwarder ends. */
  onEnded: (() => void) | undefined;
  private lifeline: Socket | null = null;
  private readonly questions = new Map<number, (answer: Whereabouts) => void>();
  private asked = 0;

  constructor(private readonly interceptor?: Interceptor) {}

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

  locate(target: Target, ended: AbortSignal): Promise<Whereabouts> {
    return this.ask({ host: target.host, port: target.port }, ended);
  }

  /** Resolves once the forwarder has acted on all that it was told, or `onEnded` has been called. */
  async roundTrip(): Promise<void> {
    await this.ask({}, AbortSignal.timeout(ANSWER_MS));
  }

  /** Tells the forwarder what the present phase changes for it. */
  announcePhase(): void {
    if (!this.interceptor) return;
    this.lifeline?.write(`${JSON.stringify({ takesAddresses: this.interceptor.takesAddresses })}\n`);
  }

  private ask(question: Partial<Target>, ended: AbortSignal): Promise<Whereabouts> {
    const { lifeline } = this;
    if (!lifeline || lifeline.writableNeedDrain) return Promise.resolve(UNKNOWN);
    const id = ++this.asked;
    lifeline.write(`${JSON.stringify({ id, ...question })}\n`);
    ended.addEventListener("abort", () => this.settle(id, { is: "closed" }));
    return new Promise((resolve) => this.questions.set(id, resolve));
  }

  /** Whether the connection has a further use. */
  private take(line: string, connection: Socket): boolean {
    const message = parseMessage(line);
    if (!message) return false;
    if (message.is === "lifeline") return this.hold(connection);
    if (message.is === "lookup") {
      void this.interceptor
        ?.lookUp(message.name)
        .then((found) => connection.resume().end(JSON.stringify(found)));
      return this.interceptor !== undefined;
    }
    if (message.is === "connected") return this.settle(message.id, { is: "connected", socket: connection });
    this.settle(message.id, message.is === "outside" ? message : { is: "closed" });
    return false;
  }

  private hold(connection: Socket): boolean {
    if (this.lifeline) return false;
    this.lifeline = connection.resume().on("end", () => connection.destroy());
    connection.on("close", () => {
      this.lifeline = null;
      for (const id of this.questions.keys()) this.settle(id, { is: "closed" });
      this.onEnded?.();
    });
    this.announcePhase();
    return true;
  }

  private settle(id: number, answer: Whereabouts): boolean {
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
