import { execUntil, type Sandbox } from "@benchgate/registry";
import { FORWARDER_SCRIPT, type Plan } from "./forwarder-script.js";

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
      command: ["/bin/sh", "-c", IN_BACKGROUND, "sh", node, "-e", FORWARDER_SCRIPT, JSON.stringify(plan)],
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
