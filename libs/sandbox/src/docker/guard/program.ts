/**
 * The only file of the guard's image: a static Linux program that makes the system calls which it reads from
 * stdin, and sleeps once stdin has ended. With it, a network namespace gets its firewall on any engine, with
 * no image to pull and no program of the task's.
 */

export type Architecture = "amd64" | "arm64";

/** The offsets in a request. The reply is what lies from `result` on, once the call has returned. */
export const REQUEST = { length: 0, replyLength: 4, call: 8, args: 16, result: 48, data: 56 } as const;
/** Where the program keeps the request, so that an argument can point into it. */
export const REQUEST_ADDRESS = 0x410000;

const CODE_ADDRESS = 0x400000;
const MEMORY_BYTES = 0x100000;

export const CALL_NUMBERS = {
  amd64: { read: 0, write: 1, socket: 41, openat: 257 },
  arm64: { read: 63, write: 64, socket: 198, openat: 56 },
} as const;

/** Each line is an instruction's bytes, and then its assembly. */
const LISTINGS: Readonly<Record<Architecture, string>> = {
  amd64: `
    bd00004100         mov ebp, REQUEST_ADDRESS
    31db        next:  xor ebx, ebx             ; how much of the request is in
    31c0        more:  xor eax, eax             ; read(0, request + ebx, 65536)
    31ff               xor edi, edi
    488d741d00         lea rsi, [rbp + rbx]
    ba00000100         mov edx, 0x10000
    0f05               syscall
    4885c0             test rax, rax
    7e38               jle sleep
    01c3               add ebx, eax
    83fb04             cmp ebx, 4
    72e4               jb more
    3b5d00             cmp ebx, [rbp + length]
    72df               jb more
    488b4508           mov rax, [rbp + call]
    488b7d10           mov rdi, [rbp + args]
    488b7518           mov rsi, [rbp + args + 8]
    488b5520           mov rdx, [rbp + args + 16]
    4c8b5528           mov r10, [rbp + args + 24]
    0f05               syscall
    48894530           mov [rbp + result], rax
    b801000000         mov eax, 1               ; write(1, request + result, replyLength)
    89c7               mov edi, eax
    488d7530           lea rsi, [rbp + result]
    8b5504             mov edx, [rbp + replyLength]
    0f05               syscall
    ebb1               jmp next
    b822000000  sleep: mov eax, 34              ; pause()
    0f05               syscall
    ebf7               jmp sleep`,
  arm64: `
    3308a0d2         mov x19, REQUEST_ADDRESS
    140080d2  next:  mov x20, 0                 ; how much of the request is in
    e80780d2  more:  mov x8, 63                 ; read(0, request + x20, 65536)
    000080d2         mov x0, 0
    6102148b         add x1, x19, x20
    2200a0d2         mov x2, 0x10000
    010000d4         svc 0
    1f0000f1         cmp x0, 0
    4d020054         b.le sleep
    9402008b         add x20, x20, x0
    9f1200f1         cmp x20, 4
    e3feff54         b.lo more
    600240b9         ldr w0, [x19, length]
    9f0200eb         cmp x20, x0
    83feff54         b.lo more
    680640f9         ldr x8, [x19, call]
    600641a9         ldp x0, x1, [x19, args]
    620e42a9         ldp x2, x3, [x19, args + 16]
    010000d4         svc 0
    601a00f9         str x0, [x19, result]
    080880d2         mov x8, 64                 ; write(1, request + result, replyLength)
    200080d2         mov x0, 1
    61c20091         add x1, x19, result
    620640b9         ldr w2, [x19, replyLength]
    010000d4         svc 0
    e8ffff17         b next
    280980d2  sleep: mov x8, 73                 ; ppoll(0, 0, 0, 0)
    000080d2         mov x0, 0
    010080d2         mov x1, 0
    020080d2         mov x2, 0
    030080d2         mov x3, 0
    010000d4         svc 0
    faffff17         b sleep`,
};

const ELF_MACHINE = { amd64: 62, arm64: 183 };
const HEADER_BYTES = 64;
const SEGMENT_BYTES = 56;
const [READ, WRITE, EXECUTE] = [4, 2, 1];

/** An ELF file that is mapped twice: as code, and as the start of the memory for requests. */
export function guardProgram(architecture: Architecture): Buffer {
  const code = Buffer.from(LISTINGS[architecture].replace(/\s*(\S+).*/g, "$1"), "hex");
  const codeAt = HEADER_BYTES + 2 * SEGMENT_BYTES;
  const file = Buffer.concat([Buffer.alloc(codeAt), code]);
  file.write("\x7fELF\x02\x01\x01", "latin1"); // 64 bits, little-endian, version 1
  file.writeUInt16LE(2, 16); // an executable
  file.writeUInt16LE(ELF_MACHINE[architecture], 18);
  file.writeUInt32LE(1, 20); // version
  file.writeUInt32LE(CODE_ADDRESS + codeAt, 24); // the entry point
  file.writeUInt32LE(HEADER_BYTES, 32); // where the segments are listed
  file.writeUInt16LE(HEADER_BYTES, 52);
  file.writeUInt16LE(SEGMENT_BYTES, 54);
  file.writeUInt16LE(2, 56); // how many there are

  function load(at: number, rights: number, address: number, memoryBytes: number): void {
    file.writeUInt32LE(1, at);
    file.writeUInt32LE(rights, at + 4);
    file.writeUInt32LE(address, at + 16);
    file.writeUInt32LE(file.length, at + 32);
    file.writeUInt32LE(memoryBytes, at + 40);
    file.writeUInt32LE(0x10000, at + 48); // aligned to the largest page size
  }
  load(HEADER_BYTES, READ | EXECUTE, CODE_ADDRESS, file.length);
  load(HEADER_BYTES + SEGMENT_BYTES, READ | WRITE, REQUEST_ADDRESS, MEMORY_BYTES);
  return file;
}
