import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { ifExists, sha256 } from "@benchgate/task";
import { z } from "zod";
import { type Env, configFolder, readDockerConfig, readSettings } from "./config.js";

type Tls = Pick<ConnectionOptions, "ca" | "cert" | "key" | "rejectUnauthorized">;

export type Endpoint = { address: string } & (
  { socketPath: string } | { host: string; port: number; tls: Tls | null }
);

/** A place where an engine may be. `endpoint` rejects with why it cannot be used. */
export interface Candidate {
  name: string;
  endpoint: () => Promise<Endpoint>;
}

const contextSchema = z.object({
  Endpoints: z.object({ docker: z.object({ Host: z.string(), SkipTLSVerify: z.boolean().nullish() }) }),
});

export function usualSockets(env: Env, platform: NodeJS.Platform, uid: number | undefined): string[] {
  if (platform === "win32") return ["//./pipe/docker_engine", "//./pipe/podman-machine-default"];
  const runtime = env.XDG_RUNTIME_DIR || (platform === "linux" && uid ? `/run/user/${uid}` : undefined);
  const under = (folder: string | undefined, ...paths: string[]): string[] =>
    folder ? paths.map((path) => join(folder, path)) : [];
  return [
    "/var/run/docker.sock",
    ...under(runtime, "docker.sock"),
    ...under(env.HOME, ".docker/run/docker.sock", ".docker/desktop/docker.sock"),
    ...under(env.HOME, ".colima/default/docker.sock", ".rd/docker.sock"),
    ...under(runtime, "podman/podman.sock"),
    ...(platform === "linux"
      ? ["/run/podman/podman.sock"]
      : under(env.HOME, ".local/share/containers/podman/machine/podman.sock")),
  ];
}

/** In the order to try. An engine that a variable names is the only candidate. */
export async function candidatesFor(env: Env, sockets: readonly string[]): Promise<Candidate[]> {
  const { DOCKER_HOST: address, DOCKER_CONTEXT: chosen } = env;
  if (address) return [{ name: `DOCKER_HOST (${address})`, endpoint: () => fromVariables(address, env) }];

  const usual = sockets.map((socketPath): Candidate => ({
    name: socketPath,
    endpoint: () => Promise.resolve({ address: socketPath, socketPath }),
  }));
  const context = chosen || (await readDockerConfig(env)).currentContext;
  if (!context || context === "default") return usual;
  const endpoint = (): Promise<Endpoint> => fromContext(context, env);
  if (chosen) return [{ name: `DOCKER_CONTEXT (${context})`, endpoint }];
  return [{ name: `the Docker context ${context}`, endpoint }, ...usual];
}

async function fromVariables(address: string, env: Env): Promise<Endpoint> {
  const verify = Boolean(env.DOCKER_TLS_VERIFY) || address.startsWith("https://");
  if (!verify && !env.DOCKER_TLS) return parseAddress(address, null);
  const files = await readCertificates(env.DOCKER_CERT_PATH || configFolder(env));
  return parseAddress(address, { ...files, rejectUnauthorized: verify });
}

async function fromContext(name: string, env: Env): Promise<Endpoint> {
  const folder = configFolder(env);
  if (folder === null) throw new Error("neither HOME nor DOCKER_CONFIG is set");
  const id = sha256(name);
  const context = await readSettings(join(folder, "contexts", "meta", id, "meta.json"), contextSchema);
  if (!context) throw new Error(`${folder} has no such context`);
  const { Host, SkipTLSVerify } = context.Endpoints.docker;
  const files = await readCertificates(join(folder, "contexts", "tls", id, "docker"));
  const secure = SkipTLSVerify || files.ca || files.cert;
  return parseAddress(Host, secure ? { ...files, rejectUnauthorized: !SkipTLSVerify } : null);
}

async function readCertificates(folder: string | null): Promise<Tls> {
  if (folder === null) return {};
  const read = async (name: string): Promise<Buffer | undefined> =>
    (await ifExists(readFile(join(folder, name)))) ?? undefined;
  return { ca: await read("ca.pem"), cert: await read("cert.pem"), key: await read("key.pem") };
}

function parseAddress(address: string, tls: Tls | null): Endpoint {
  const [, scheme = "tcp", rest = ""] = /^(?:(\w+):\/\/)?(.*)$/s.exec(address) ?? [];
  if (scheme === "ssh") {
    throw new Error("ssh:// is not supported. Forward the engine's socket with `ssh -L`, and name that");
  }
  if (rest && (scheme === "unix" || scheme === "npipe")) return { address, socketPath: rest };
  // Under a scheme without a default port, URL keeps :80 and :443.
  if (!["tcp", "http", "https"].includes(scheme) || !rest || !URL.canParse(`tcp://${rest}`)) {
    throw new Error("it is not of the form unix:///PATH or tcp://HOST:PORT");
  }
  const { hostname, port } = new URL(`tcp://${rest}`);
  if (!hostname) throw new Error(`it has no host. For a socket, write unix://${rest}`);
  return { address, host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || (tls ? 2376 : 2375)), tls };
}
