import { usageError } from "@benchgate/task";

export interface Integrity {
  algorithm: string;
  encoding: "hex" | "base64";
  digest: string;
}

export function parseIntegrity(text: string): Integrity {
  const [, algorithm, digest] = /^(sha256|sha384|sha512)[-:]([A-Za-z0-9+/]+=*)$/.exec(text) ?? [];
  if (algorithm === undefined || digest === undefined) {
    const message = `${JSON.stringify(text)} is not an integrity. Write sha512-BASE64 or sha256:HEX.`;
    throw usageError("invalid-integrity", message);
  }
  return digest.length === Number(algorithm.slice(3)) / 4
    ? { algorithm, encoding: "hex", digest: digest.toLowerCase() }
    : { algorithm, encoding: "base64", digest };
}
