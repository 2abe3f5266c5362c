import { type BenchgateError, usageError } from "@benchgate/task";

const ARMOUR = /-----BEGIN\s+([A-Z0-9\s]*PRIVATE\s+KEY)-----(.*?)-----END\s[A-Z0-9\s]*-----/s;
const PUBLIC_KEY = /(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA|BEGIN [A-Z0-9 ]*PUBLIC KEY/;
/** How a key in OpenSSH's own format starts if its cipher is "none". */
const OPEN_KEY = "openssh-key-v1\0\0\0\0\x04none";

/** Turns the two characters `\n`, as a careless paste leaves them, and CRLF into line breaks. */
export function withLineBreaks(text: string): string {
  return text.replace(/(\\r)?\\n|\r\n?/g, "\n");
}

/** A private key as ssh wants it, whatever happened to its line breaks. No error shows any of it. */
export function repairKey(pasted: string): string {
  const text = withLineBreaks(pasted);
  const [, words, body = ""] = ARMOUR.exec(text) ?? [];
  if (words === undefined) throw notAPrivateKey(text);
  const label = words.replace(/\s+/g, " ");
  const base64 = body.replace(/\s+/g, "");
  const bytes = Buffer.from(base64, "base64").toString("latin1");
  const ciphered = bytes.startsWith("openssh-key-v1\0") && !bytes.startsWith(OPEN_KEY);
  if (ciphered || /ENCRYPTED/.test(label) || /Proc-Type:/.test(body)) {
    throw badKey(
      'is locked with a passphrase, which nobody is there to type. Make one without: ssh-keygen -t ed25519 -N ""',
    );
  }
  const lines = base64.match(/.{1,64}/g) ?? [];
  return [`-----BEGIN ${label}-----`, ...lines, `-----END ${label}-----`, ""].join("\n");
}

function notAPrivateKey(text: string): BenchgateError {
  if (PUBLIC_KEY.test(text)) return badKey("is a public key. Give the private one: the file without .pub.");
  if (text.includes("PuTTY-User-Key-File"))
    return badKey("is in PuTTY's format. Convert it: puttygen KEY.ppk -O private-openssh -o KEY");
  return badKey("is not a whole private key. Give all of the file, with its BEGIN and END lines.");
}

export function badKey(problem: string): BenchgateError {
  return usageError("ssh-key-invalid", `The SSH key (DEPLOY_SSH_KEY) ${problem}`);
}
