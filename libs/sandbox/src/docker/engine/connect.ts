import { Agent } from "node:http";
import { Agent as TlsAgent } from "node:https";
import { inspect } from "node:util";
import { infrastructureError } from "@benchgate/task";
import Docker from "dockerode";
import type { Candidate, Endpoint } from "./endpoints.js";
import { Engine, type Timeouts, ping } from "./engine.js";
import { reasonOf } from "./errors.js";

/** Idle connections close before an engine would close them under a new request. */
const KEEP_ALIVE = { keepAlive: true, timeout: 4000 };

/** The first candidate that answers. */
export async function connect(candidates: readonly Candidate[], timeouts: Timeouts): Promise<Engine> {
  const attempts: string[] = [];
  for (const candidate of candidates) {
    let name = candidate.name;
    try {
      const endpoint = await candidate.endpoint();
      if (!name.includes(endpoint.address)) name += ` at ${endpoint.address}`;
      const docker = clientFor(endpoint);
      const headers = await ping(docker, timeouts.silenceMs);
      if (headers.ostype === "windows") throw new Error("it runs Windows containers, not Linux ones");
      return new Engine(docker, endpoint, headers["libpod-api-version"]?.toString() ?? null, timeouts);
    } catch (error) {
      attempts.push(`  ${name}: ${reasonOf(error)}`);
    }
  }
  const fix = "Start Docker or Podman, set DOCKER_HOST to a running engine, or use -e local.";
  const lines = ["No container engine answers. Tried:", ...attempts, fix];
  throw infrastructureError("engine-unreachable", lines.join("\n"));
}

function clientFor(endpoint: Endpoint): Docker {
  const tls = "tls" in endpoint ? endpoint.tls : null;
  const options = {
    ...("socketPath" in endpoint ? { socketPath: endpoint.socketPath } : endpoint),
    protocol: tls ? ("https" as const) : ("http" as const),
    agent: opaque(tls ? new TlsAgent({ ...KEEP_ALIVE, ...tls }) : new Agent(KEEP_ALIVE)),
  };
  // While this variable is set, docker-modem takes defaults from the process, and throws if they are bad.
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    return new Docker(options);
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

/**
 * docker-modem formats every request's options to any depth for its debug log, even when that is off. An agent
 * leads to all open sockets and whatever waits on them, which costs more than the request itself.
 */
function opaque(agent: Agent): Agent {
  return Object.assign(agent, { [inspect.custom]: () => "Agent" });
}
