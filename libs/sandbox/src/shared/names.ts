import { isUtf8 } from "node:buffer";

/** A byte of a name that is not UTF-8 is held as this plus the byte, a code that no UTF-8 text decodes to. */
const RAW_BASE = 0xdc00;
const RAW_BYTE = /([\udc80-\udcff])/u;

/** A path's bytes as a string, without loss. Linux allows any bytes in a name. */
export function pathFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const names = bytes.toString("latin1").split("/");
  return names
    .map((name) => {
      const own = Buffer.from(name, "latin1");
      if (isUtf8(own)) return own.toString();
      return name.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(RAW_BASE + byte.charCodeAt(0)));
    })
    .join("/");
}

export function pathToBytes(path: string): Buffer {
  if (isTextPath(path)) return Buffer.from(path);
  const parts = path.split(RAW_BYTE);
  return Buffer.concat(
    parts.map((part, at) => (at % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - RAW_BASE))),
  );
}

export function isTextPath(path: string): boolean {
  return !RAW_BYTE.test(path);
}
