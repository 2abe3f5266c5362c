import { once } from "node:events";
import { type AddressInfo, type Socket, connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { ENGINE_SOCKET } from "./docker-subject.js";

/** One request on its way through the proxy. */
export interface Exchange {
  /** Such as `POST /containers/create`, decoded. */
  line: string;
  /** All that the client has sent for it, headers included. */
  sent: string;
  client: Socket;
  /** Answers in the engine's place. */
  reply(status: number, body: object | object[], headers?: string): void;
  /** Lets nothing more through, either way. */
  swallow(): void;
  /** Takes each chunk of the engine's answer. */
  onChunk: (chunk: Buffer) => void;
  onEnd: () => void;
}

/** A loopback proxy in front of the real engine, which can meddle, fall silent or die. */
export async function startProxy(
  meddle: (exchange: Exchange) => void = () => undefined,
  path = ENGINE_SOCKET,
) {
  const sockets = new Set<Socket>();
  const exchanges: Exchange[] = [];
  let silent = false;

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ path, allowHalfOpen: true });
    let current: Exchange | undefined;
    let swallowed = false;
    const open = () => !silent && !swallowed;
    for (const socket of [client, upstream]) sockets.add(socket.on("error", () => undefined));

    function begin(line: string) {
      current = {
        line: decodeURIComponent(line),
        sent: "",
        client,
        reply(status, body, headers = "") {
          swallowed = true;
          const text = [body]
            .flat()
            .map((each) => `${JSON.stringify(each)}\n`)
            .join("");
          const length = `Content-Length: ${Buffer.byteLength(text)}`;
          client.end(`HTTP/1.1 ${status} X\r\n${headers}Connection: close\r\n${length}\r\n\r\n${text}`);
        },
        swallow: () => (swallowed = true),
        onChunk: (chunk) => client.write(chunk),
        onEnd: () => client.end(),
      };
      exchanges.push(current);
      meddle(current);
    }

    client.on("data", (chunk) => {
      const line = /^([A-Z]+ \/\S*) HTTP/.exec(chunk.toString("latin1"))?.[1];
      if (line) begin(line);
      if (current) current.sent += chunk.toString();
      if (open()) upstream.write(chunk);
    });
    client.on("end", () => open() && upstream.end()).on("close", () => upstream.destroy());
    upstream.on("data", (chunk) => open() && current?.onChunk(chunk));
    upstream.on("end", () => open() && current?.onEnd());
  });

  function die() {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(die);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    host: `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`,
    exchanges,
    matching: (pattern: RegExp) => exchanges.filter(({ line }) => pattern.test(line)),
    silence: () => void (silent = true),
    die,
  };
}

/** Answers the ping as Docker does, so that the provider takes the engine for Docker. */
export function poseAsDocker(exchange: Exchange) {
  if (exchange.line === "GET /_ping") exchange.reply(200, {}, "Api-Version: 1.47\r\n");
}

export const bodyOf = ({ sent }: Exchange) => JSON.parse(sent.slice(sent.indexOf("\r\n\r\n")));

export function frame(stream: 1 | 2, text: string) {
  const header = Buffer.from([stream, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(Buffer.byteLength(text), 4);
  return Buffer.concat([header, Buffer.from(text)]);
}
