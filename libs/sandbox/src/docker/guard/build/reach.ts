import { createWriteStream } from "node:fs";
import { type IncomingMessage, get as getHttp } from "node:http";
import { get as getHttps } from "node:https";
import { type LookupFunction, isIP } from "node:net";
import { pipeline } from "node:stream/promises";
import {
  lookUpAddresses,
  codeOf,
  digestFile,
  forbiddenKind,
  infrastructureError,
  isBenchgateError,
  messageOf,
  taskError,
} from "@benchgate/task";
import { registryOf } from "../../images/credentials.js";
import type { Addresses } from "../guard.js";
import { IS_URL } from "./literal.js";

/** The addresses of a URL's host, if guarded code may reach them all. `subject` is what is fetched from it. */
async function allowedAddresses(url: URL, { own, allowed }: Addresses, subject: string): Promise<string[]> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = await lookUpAddresses(host).catch((error: unknown) => {
    const message = `Cannot look up ${host} for ${subject}: ${messageOf(error)}. Check the name and the network.`;
    throw infrastructureError("pull-failed", message, error);
  });
  for (const address of addresses) {
    const kind = forbiddenKind(address, own, allowed);
    if (kind === null) continue;
    const fix = `Use a public one, or list ${host} under \`privateHosts\` in benchgate.yaml.`;
    throw taskError("private-address", `${subject} is at ${address}, a forbidden address (${kind}). ${fix}`);
  }
  return addresses;
}

/** Before the engine pulls an image. Docker Hub needs no check. */
export async function checkRegistry(name: string, addresses: () => Promise<Addresses>): Promise<void> {
  const registry = registryOf(name);
  if (registry === null) return;
  const message = `There is no image ${name}: ${registry} is no registry's address. Mend the name.`;
  if (!URL.canParse(`https://${registry}`)) throw taskError("image-missing", message);
  await allowedAddresses(new URL(`https://${registry}`), await addresses(), `the image ${name}`);
}

export interface Download {
  url: string;
  /** Such as `sha256:` and hex digits. */
  checksum: string | undefined;
  /** The Dockerfile and its line, for messages. */
  place: string;
}

const MOST_REDIRECTS = 10;

/** Fetches the source of an `ADD` in the engine's place, which would follow a redirect to any address. */
export async function download(
  { url, checksum, place }: Download,
  target: string,
  addresses: Addresses,
  signal: AbortSignal,
): Promise<void> {
  const broken = (why: string): Error => taskError("build-failed", `${place}: cannot add ${url}: ${why}.`);
  try {
    let at = url;
    for (let redirects = 0; ; redirects += 1) {
      if (!IS_URL.test(at) || !URL.canParse(at)) throw broken(`${at} is no HTTP address`);
      const allowed = await allowedAddresses(new URL(at), addresses, `${place}: ${at}`);
      const reply = await get(new URL(at), allowed, signal);
      const { statusCode: status = 0, headers } = reply;
      if (status < 300) {
        await pipeline(reply, createWriteStream(target), { signal });
        break;
      }
      reply.destroy();
      if (status === 429 || status >= 500) throw new Error(`the server answers ${status}`);
      if (status >= 400 || !headers.location) throw broken(`the server answers ${status}`);
      if (redirects === MOST_REDIRECTS) throw broken("it redirects without end");
      at = new URL(headers.location, at).href;
    }
  } catch (error) {
    signal.throwIfAborted();
    if (isBenchgateError(error) || codeOf(error) === "ENOSPC") throw error;
    const message = `${place}: cannot fetch ${url}: ${messageOf(error)}. Run again.`;
    throw infrastructureError("pull-failed", message, error);
  }
  if (checksum === undefined) return;
  const algorithm = /^sha(384|512)/.exec(checksum)?.[0] ?? "sha256";
  const found = `${algorithm}:${await digestFile(target, { algorithm })}`;
  if (found !== checksum) throw broken(`its checksum is ${found}, not ${checksum}`);
}

/** Connects to the addresses that were judged, and never looks the name up again. */
function get(url: URL, addresses: readonly string[], signal: AbortSignal): Promise<IncomingMessage> {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, all);
  const headers = { "User-Agent": "benchgate" };
  const options = { lookup, autoSelectFamily: true, agent: false, headers, signal };
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? getHttps : getHttp)(url, options, resolve).on("error", reject);
  });
}
