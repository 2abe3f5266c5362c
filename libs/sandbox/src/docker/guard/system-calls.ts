import { constants } from "node:os";
import { type Architecture, CALL_NUMBERS, REQUEST, REQUEST_ADDRESS } from "./program.js";

/** The stdin and stdout of a running `guardProgram`. */
export interface ProgramPipes {
  write(bytes: Buffer): void;
  /** The next so many bytes. */
  read(length: number): Promise<Buffer>;
}

/** The kernel refused a system call or a netlink message. */
export class KernelRefusal extends Error {
  constructor(action: string, errno: number) {
    // Node knows the names for its own system only.
    const names = process.platform === "linux" ? Object.entries(constants.errno) : [];
    super(`${action} gives ${names.find(([, number]) => number === errno)?.[0] ?? `error ${errno}`}`);
  }
}

const DATA = REQUEST_ADDRESS + REQUEST.data;
const RESULT_BYTES = REQUEST.data - REQUEST.result;
const READ_BYTES = 4096;
const AT_FDCWD = -100;
const ENOENT = 2;
const AF_NETLINK = 16;
const SOCK_RAW_NONBLOCK = 0o4003;
const NLMSG_ERROR = 2;

/** Files and netlink, as a container that runs the guard's program sees them. One call at a time. */
export class SystemCalls {
  constructor(
    private readonly pipes: ProgramPipes,
    private readonly architecture: Architecture,
  ) {}

  /** Empty if there is no such file. */
  async readFile(path: string): Promise<string> {
    const { result: file } = await this.call("openat", [AT_FDCWD, DATA], Buffer.from(`${path}\0`));
    if (file === -ENOENT) return "";
    checked(`opening ${path}`, file);
    let text = "";
    for (;;) {
      const chunk = await this.read(`reading ${path}`, file);
      if (chunk.length === 0) return text;
      text += chunk.toString("latin1");
    }
  }

  /** Only the last of the messages may ask to be acknowledged. An error for any of them comes before that. */
  async netlink(action: string, protocol: number, messages: Buffer): Promise<void> {
    const { result: socket } = await this.call("socket", [AF_NETLINK, SOCK_RAW_NONBLOCK, protocol]);
    checked(action, socket);
    checked(action, (await this.call("write", [socket, DATA, messages.length], messages)).result);
    const reply = await this.read(action, socket);
    if (reply.readUInt16LE(4) !== NLMSG_ERROR) throw new Error(`No acknowledgement came for ${action}.`);
    checked(action, reply.readInt32LE(16));
  }

  private async read(action: string, file: number): Promise<Buffer> {
    const { result, data } = await this.call("read", [file, DATA, READ_BYTES]);
    return data.subarray(0, checked(action, result));
  }

  private async call(
    name: keyof (typeof CALL_NUMBERS)[Architecture],
    args: readonly number[],
    data: Buffer = Buffer.alloc(0),
  ): Promise<{ result: number; data: Buffer }> {
    const request = Buffer.concat([Buffer.alloc(REQUEST.data), data]);
    const replyLength = RESULT_BYTES + (name === "read" ? READ_BYTES : 0);
    request.writeUInt32LE(request.length, REQUEST.length);
    request.writeUInt32LE(replyLength, REQUEST.replyLength);
    request.writeUInt32LE(CALL_NUMBERS[this.architecture][name], REQUEST.call);
    for (const [index, arg] of args.entries()) request.writeBigInt64LE(BigInt(arg), REQUEST.args + 8 * index);
    this.pipes.write(request);
    const reply = await this.pipes.read(replyLength);
    return { result: Number(reply.readBigInt64LE()), data: reply.subarray(RESULT_BYTES) };
  }
}

function checked(action: string, result: number): number {
  if (result < 0) throw new KernelRefusal(action, -result);
  return result;
}
