import { execUntil, FORWARDER_TITLE, type Sandbox } from "@benchgate/registry";

/** A loopback port of the sandbox, or 0 for any that is free, and the socket there that it leads to. */
export interface Route {
  port: number;
  path: string;
}

interface Plan {
  /** A socket that the forwarder holds open for as long as it lives. */
  lifeline: string;
  routes: readonly Route[];
}

/**
 * Runs in the sandbox. It prints one line: its ports, or why it cannot work. Its title hides it from a task
 * that ends every process named `node`.
 */
const FORWARDER = `
const net = require("net"), { once } = require("events");
const { lifeline, routes } = JSON.parse(process.argv[1]);
process.title = "${FORWARDER_TITLE}";

async function open({ port, path }) {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const host = net.connect({ path, allowHalfOpen: true });
    client.on("error", () => host.destroy()).pipe(host);
    host.on("error", () => client.destroy()).pipe(client);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  server.on("error", () => {});
  return server.address().port;
}

async function start() {
  await once(net.connect(lifeline).resume().on("end", () => process.exit()), "connect");
  return Promise.all(routes.map(open));
}

start().then(
  (ports) => console.log(JSON.stringify(ports)),
  (error) => { console.log(error.message); process.exit(1); },
);`;

const PORTS = /^\[[\d,]+\]\n$/;

/** Ends with the first line of a program that lives on. */
const IN_BACKGROUND = `{ "$@" </dev/null 2>/dev/null & } | { read -r line; echo "$line"; }`;

/** Gives the port of each route, or why there are none. As root, the forwarder is beyond other users' signals. */
export async function startForwarder(
  sandbox: Sandbox,
  node: string,
  plan: Plan,
  signal: AbortSignal,
): Promise<number[] | { problem: string }> {
  const { stdout, stderr } = await execUntil(
    sandbox,
    {
      command: ["/bin/sh", "-c", IN_BACKGROUND, "sh", node, "-e", FORWARDER, JSON.stringify(plan)],
      user: "0",
      cwd: "/",
      env: { NODE_OPTIONS: "" },
      timeoutSec: 120,
      signal,
    },
    PORTS,
  );
  if (PORTS.test(stdout)) return JSON.parse(stdout) as number[];
  return { problem: stdout.trim() || stderr.trim() || "the forwarder did not start" };
}
