import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { Socket } from "node:net";
import { addressBytes } from "../../netlink/netlink.js";
import { type Host, findProgram, readProc } from "../host/host.js";
import { hostHasIpv6, LINK } from "./addresses.js";
import { LINK_SCRIPT } from "./link-script.js";

/** Beyond this, packets for the sandbox are dropped, as on any full link. */
const MAX_QUEUED_BYTES = 8 << 20;

/** A network namespace whose only way out is to this process, one IP packet at a time. */
export class Link {
  /** Whoever uses the link now. */
  listener: { onPacket(packet: Buffer): void; onEnd(why: string): void } | null = null;
  private hasEnded = false;

  private constructor(
    private readonly child: ChildProcessWithoutNullStreams,
    readonly hasIpv6: boolean,
  ) {
    let errors = "";
    let unread: Buffer = Buffer.alloc(0);
    child.on("error", (error) => (errors += error.message));
    child.stdin.on("error", () => undefined);
    child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
    child.stdout.on("data", (chunk: Buffer) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32BE()) {
        const end = 4 + unread.readUInt32BE();
        this.listener?.onPacket(unread.subarray(4, end));
        unread = unread.subarray(end);
      }
    });
    child.on("close", (code, signal) => {
      this.hasEnded = true;
      this.listener?.onEnd(errors.trim() || `benchgate-network ended with ${String(signal ?? code)}`);
    });
  }

  /** Rejects with what this machine lacks. */
  static async open(host: Host): Promise<Link> {
    const perl = findProgram("perl");
    if (!perl) throw new Error("perl is not installed");
    const hasIpv6 = hostHasIpv6();
    const hex = (address: string): string => addressBytes(address).toString("hex");
    const addresses = [hex(LINK.sandbox), String(LINK.prefixLength), hex(LINK.host)];
    const args = [
      ...(host.isRoot ? [] : ["--map-root-user"]),
      ...["--net", perl, "-e", LINK_SCRIPT, ...addresses],
      ...(hasIpv6 ? [hex(LINK.sandbox6)] : []),
    ];
    const child = spawn(host.programs.unshare, args, { cwd: "/", env: {}, detached: true });
    const link = new Link(child, hasIpv6);
    await new Promise<unknown>((resolve, reject) => {
      link.listener = { onPacket: resolve, onEnd: (why) => reject(new Error(why)) };
    });
    link.listener = null;
    // A sandbox keeps our process alive. A link that waits for one must not.
    child.unref();
    for (const stream of child.stdio) if (stream instanceof Socket) stream.unref();
    return link;
  }

  /** The process whose network namespace it is, and without root whose user namespace. */
  get pid(): number {
    return this.child.pid as number;
  }

  /** Whether no packet has ever passed in it, on loopback either. Then no port is taken, or waits to close. */
  get isUnused(): boolean {
    const counters = this.hasEnded ? "" : readProc(`${this.pid}/net/dev`);
    return counters !== "" && !/:.*[1-9]/.test(counters);
  }

  send(packet: Buffer): void {
    const { stdin } = this.child;
    if (stdin.writableLength > MAX_QUEUED_BYTES) return;
    if (stdin.writableCorked === 0) {
      stdin.cork();
      process.nextTick(() => stdin.uncork());
    }
    const length = Buffer.alloc(4);
    length.writeUInt32BE(packet.length);
    stdin.write(length);
    stdin.write(packet);
  }

  close(): void {
    this.listener = null;
    this.child.kill("SIGKILL");
  }
}
