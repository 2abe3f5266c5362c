import { type IncomingMessage, STATUS_CODES, ServerResponse, request } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";

const HOP_BY_HOP = ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "upgrade"];

/** The proxy's own reply, instead of a connection. */
export interface Answer {
  status: 400 | 403 | 502;
  reason: string;
}

/** Many clients show only the status line of a tunnel, so that has the reason too. */
export function answer(to: Duplex | ServerResponse, { status, reason }: Answer): void {
  const text = `benchgate: ${reason.replace(/[^ -~]/g, "?")}`;
  const line = `${STATUS_CODES[status] ?? ""} (${text})`;
  const headers = { "Content-Type": "text/plain", "Content-Length": text.length + 1, Connection: "close" };
  if (to instanceof ServerResponse) {
    to.writeHead(status, line, headers).end(`${text}\n`);
  } else {
    const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    to.end(`HTTP/1.1 ${status} ${line}\r\n${head.join("")}\r\n${text}\n`).resume();
  }
}

export function tunnel(client: Duplex, head: Buffer, upstream: Socket): void {
  client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
  upstream.write(head);
  client.pipe(upstream);
  upstream.on("error", () => client.destroy()).pipe(client);
}

/** The socket that leads to a request's target. */
export interface Upstream {
  socket: Socket;
  /** The target is the sandbox's own, so the client is to notice the proxy as little as can be. */
  isInside: boolean;
}

/** Passes one plain request on. To the outside, `Host` comes from the URL that was judged, whatever the client sent. */
export function forward(
  incoming: IncomingMessage,
  reply: ServerResponse,
  url: URL,
  { socket: upstream, isInside }: Upstream,
): void {
  const asSent = isInside ? /^http:\/\/[^/?#]*(\/.*)$/i.exec(incoming.url ?? "")?.[1] : undefined;
  const host = (isInside ? incoming.headers.host : undefined) ?? url.host;
  const outgoing = request({
    createConnection: () => upstream,
    method: incoming.method,
    path: asSent ?? url.pathname + url.search,
    headers: ["Host", host, "Connection", "close", ...headersOf(incoming, ["host", "expect"])] as never,
  });
  // One from the sandbox has been read from, and paused.
  outgoing.on("socket", () => upstream.resume());
  outgoing.on("response", (response) => {
    try {
      const headers = headersOf(response, ["transfer-encoding"]);
      reply.writeHead(response.statusCode ?? 502, response.statusMessage, headers);
      pipeline(response, reply, () => upstream.destroy());
    } catch {
      // Node reads status lines that it refuses to write.
      reply.destroy();
    }
  });
  // Once a response has begun, its own stream tells whether it is whole.
  outgoing.on("error", () => undefined);
  outgoing.on("close", () => {
    if (reply.headersSent) return;
    if (isInside) reply.destroy();
    else answer(reply, { status: 502, reason: `${url.host} sent no valid reply` });
  });
  incoming.pipe(outgoing);
}

function headersOf({ rawHeaders }: IncomingMessage, dropped: readonly string[]): string[] {
  const nameAt = (index: number): string => rawHeaders[index - (index % 2)]?.toLowerCase() ?? "";
  return rawHeaders.filter(
    (_, index) => !HOP_BY_HOP.includes(nameAt(index)) && !dropped.includes(nameAt(index)),
  );
}
